"""nvitop's interface on ergtop's library: put `ergtop.` before the import.

docs/nvitop.md says what is covered, and where the two differ on purpose.
"""

import sys

from . import api
from .api import *  # noqa: F403
from .api import caching, collector, device, host, libnvml, process, termcolor, utils
from .select import select_devices
from .version import __version__ as __version__

__all__ = ["select_devices"]
__all__ += api.__all__

# Programs also leave out the `api`, as in `from nvitop.device import Device`.
for _module in (caching, collector, device, host, libnvml, process, termcolor, utils):
    sys.modules[_module.__name__.replace(".api.", ".")] = _module
