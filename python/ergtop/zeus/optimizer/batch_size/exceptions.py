"""What the batch-size optimizer raises."""

from ...exception import ZeusBaseError


class ZeusBSORuntimError(ZeusBaseError):
    """Its file cannot be used, the job has changed, or no size is left. Zeus spells it so."""


class ZeusBSOTrainFailError(ZeusBaseError):
    """This run is to stop short of its target. The next one may get another size."""


class ZeusBSOConfigError(ZeusBaseError):
    """The GPUs or the place for its state will not do."""


class ZeusBSOOperationOrderError(ZeusBaseError):
    """A call came before another that it needs."""


class ZeusBSOBadOperationError(ZeusBaseError):
    """A call that only rank 0 may make."""
