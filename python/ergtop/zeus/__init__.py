"""Zeus 0.16's interface on ergtop's meter: put `ergtop.` before the import.

docs/python-zeus.md lists what is covered, what is left out and what differs on purpose.
"""

__version__ = "0.16.0"  # of the interface, for code that checks it; see also ergtop.__version__
