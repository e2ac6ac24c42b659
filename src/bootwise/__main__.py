"""``python -m bootwise`` is the ``bootwise`` command."""

import sys

from bootwise.cli import main

if __name__ == "__main__":
    sys.exit(main())
