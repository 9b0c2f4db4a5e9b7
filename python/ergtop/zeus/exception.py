"""The root of Zeus's errors."""


class ZeusBaseError(Exception):
    """Its text is also in `message`."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message
