"""Bootstrap, jackknife and delta method for any statistic."""
