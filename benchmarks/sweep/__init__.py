"""The jobs that ``speed_sweep.py`` times, an area a file."""
