"""A base error for each kind of device."""

from ..exception import ZeusBaseError


class ZeusBaseGPUError(ZeusBaseError):
    """A GPU could not be read."""


class ZeusBaseCPUError(ZeusBaseError):
    """A CPU package could not be read."""


class ZeusBaseSoCError(ZeusBaseError):
    """A system on a chip could not be read."""


class ZeusdError(ZeusBaseGPUError):
    """Never raised here, where no daemon is asked."""
