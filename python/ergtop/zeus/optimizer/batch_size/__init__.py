"""The cheapest batch size for a job that is trained again and again."""

from .client import BatchSizeOptimizer
from .common import JobSpec

__all__ = ["BatchSizeOptimizer", "JobSpec"]
