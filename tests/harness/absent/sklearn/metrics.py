import itertools


def auc(x, y):
    """The trapezoidal rule."""
    pairs = itertools.pairwise(zip(x, y, strict=True))
    return sum((x1 - x0) * (y0 + y1) / 2 for (x0, y0), (x1, y1) in pairs)
