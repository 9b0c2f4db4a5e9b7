"""What the package raises. Each is also the built-in exception that a caller would expect."""


class Error(Exception):
    """The base of the others. `reason` is a word such as "denied", as in a frame's `missing`."""

    reason: str

    def __init__(self, message: str, reason: str = "failed") -> None:
        super().__init__(message)
        self.reason = reason


class OptionError(Error, ValueError):
    """An argument is wrong."""

    def __init__(self, message: str, reason: str = "invalid") -> None:
        super().__init__(message, reason)


class UnavailableError(Error, RuntimeError):
    """This machine cannot do it now: the message has the cause, and the cure if there is one."""


class WaitTimeoutError(Error, TimeoutError):
    """No frame came in the time allowed."""


class TooFewGpusError(UnavailableError):
    """Fewer GPUs qualify than `select` was asked for. The message says why, GPU by GPU."""
