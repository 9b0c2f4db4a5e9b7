"""Zeus's command line prints through rich."""

from builtins import print

__all__ = ["print"]
