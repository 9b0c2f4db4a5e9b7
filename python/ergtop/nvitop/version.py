"""The release of nvitop whose interface this layer follows. ergtop's own is ergtop.__version__."""

__version__ = "1.7.2"
