"""The ``bootwise`` command.

A command is a function that returns a `Report`. Its parameters are its own options and any of the
groups in `options`. It reaches the library through ``bootwise``, whose names load on first use, or
imports inside its body, so that ``--help`` stays quick. To add one, list it in `app.COMMANDS`.
"""

from bootwise.cli.app import main

__all__ = ["main"]
