"""The name that Zeus has for Windows after 0.16. Here it works on every system."""

from . import get_current_cpu_index


def get_current_emi_cpu_index() -> int:
    """The package that this thread runs on now."""
    return get_current_cpu_index()
