"""A recurring job's description."""

from __future__ import annotations

import operator
from dataclasses import dataclass

from ...._batch import Trials
from .._model import Model


@dataclass
class JobSpec(Model):
    """Runs with one `job_id` share what they learn. Without one, a new job is made.

    A run has reached its target when its metric is `target_metric` or better. It is stopped after
    `max_epochs`, or once it has cost `beta_knob` times as much as the cheapest (None: never).
    docs/optimizers.md has the rest. A value that makes no sense is a ValueError.
    """

    job_id_prefix: str
    batch_sizes: list[int]
    default_batch_size: int
    job_id: str | None = None
    eta_knob: float = 0.5
    beta_knob: float | None = 2.0
    target_metric: float = 0.5
    higher_is_better_metric: bool = True
    max_epochs: int = 100
    num_pruning_rounds: int = 2
    window_size: int = 0
    mab_prior_mean: float = 0.0
    mab_prior_precision: float = 0.0
    mab_num_explorations: int = 2
    mab_seed: int | None = None

    def __post_init__(self) -> None:
        self.batch_sizes = sorted(map(operator.index, self.batch_sizes))
        if self.job_id is not None and not self.job_id.startswith(self.job_id_prefix):
            raise ValueError(f"job_id {self.job_id!r} has to begin with {self.job_id_prefix!r}")
        if self.beta_knob is not None and not self.beta_knob > 0:
            raise ValueError(f"beta_knob takes a number above 0, or None; not {self.beta_knob}")
        try:
            Trials(self._options() | {"full-power": 1}).handle.close()
        except ValueError as error:
            raise ValueError(_in_our_terms(str(error))) from None

    def _options(self) -> dict[str, object]:
        options = {option: getattr(self, field) for option, field in _FIELDS.items()}
        return options | {
            "sizes": ",".join(map(str, self.batch_sizes)),
            "lower-is-better": not self.higher_is_better_metric,
            "stop-ratio": min(self.beta_knob or 0, 1e300),
            "window": max(self.window_size, 0),
            "prior-mean": 0.0 - self.mab_prior_mean,  # Zeus's is of a negated cost
            "seed": None if self.mab_seed is None else self.mab_seed % 10**15,
        }


@dataclass
class CreatedJob(JobSpec):
    """A job with its name and its GPUs, whose highest limits add up to `max_power` watts."""

    job_id: str = ""
    max_power: float = 0
    number_of_gpus: int = 0
    gpu_model: str = ""


_FIELDS = {
    "sizes": "batch_sizes",
    "default-size": "default_batch_size",
    "eta": "eta_knob",
    "stop-ratio": "beta_knob",
    "target": "target_metric",
    "lower-is-better": "higher_is_better_metric",
    "max-epochs": "max_epochs",
    "pruning-rounds": "num_pruning_rounds",
    "window": "window_size",
    "prior-mean": "mab_prior_mean",
    "prior-precision": "mab_prior_precision",
    "explorations": "mab_num_explorations",
    "seed": "mab_seed",
}


def _in_our_terms(complaint: str) -> str:
    """The library begins one with its own name for the option, in quotes."""
    option, _, rest = complaint.removeprefix("'").partition("' ")
    negated = {"lower-is-better": "not ", "prior-mean": "-"}.get(option, "")
    return f"{negated}{_FIELDS[option]} {rest}" if option in _FIELDS else complaint
