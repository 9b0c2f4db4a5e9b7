"""The errors of GPUs, which common.py offers."""

from ..exception import ZeusBaseGPUError


class ZeusGPUInitError(ZeusBaseGPUError):
    """There is no GPU, or its driver will not start."""


class ZeusGPUNotSupportedError(ZeusBaseGPUError):
    """This GPU or driver does not offer it."""


class ZeusGPUNoPermissionError(ZeusBaseGPUError):
    """It needs a permission that this process lacks."""


class ZeusGPUTimeoutError(ZeusBaseGPUError):
    """The driver has not answered in 2 s."""


class ZeusGPULostError(ZeusBaseGPUError):
    """The GPU has fallen off the bus."""


class ZeusGPUUnknownError(ZeusBaseGPUError):
    """Any other failure, or an impossible reading."""


class ZeusGPUHeterogeneousError(ZeusBaseGPUError):
    """The GPUs are not all of one model."""


# Zeus has a class for each of NVML's codes. The library tells fewer apart, so these are never
# raised; they are here for `except` clauses.
class ZeusGPUInvalidArgError(ZeusBaseGPUError): ...


class ZeusGPUAlreadyInitializedError(ZeusBaseGPUError): ...


class ZeusGPUNotFoundError(ZeusBaseGPUError): ...


class ZeusGPUInsufficientSizeError(ZeusBaseGPUError): ...


class ZeusGPUInsufficientPowerError(ZeusBaseGPUError): ...


class ZeusGPUDriverNotLoadedError(ZeusBaseGPUError): ...


class ZeusGPUIRQError(ZeusBaseGPUError): ...


class ZeusGPULibraryNotFoundError(ZeusBaseGPUError): ...


class ZeusGPUFunctionNotFoundError(ZeusBaseGPUError): ...


class ZeusGPUCorruptedInfoROMError(ZeusBaseGPUError): ...


class ZeusGPUResetRequiredError(ZeusBaseGPUError): ...


class ZeusGPUOperatingSystemError(ZeusBaseGPUError): ...


class ZeusGPULibRMVersionMismatchError(ZeusBaseGPUError): ...


class ZeusGPUMemoryError(ZeusBaseGPUError): ...
