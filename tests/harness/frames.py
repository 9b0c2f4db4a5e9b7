"""Reading ergtop's JSON frames in tests."""


def why(row, key):
    """The reason why a value is missing; fails if it is there."""
    assert row[key] is None, f"{key} is {row[key]!r}"
    return row["missing"].get(key)


def rows_by_pid(frame):
    rows = {row["pid"]: row for row in frame["processes"]}
    assert len(rows) == len(frame["processes"]), "a PID is listed twice"
    return rows


def said(frame, gpu=None):
    """The notices about one GPU, or about none, as one text."""
    return "\n".join(notice["message"] for notice in frame["notices"] if notice["gpu"] == gpu)


def faults(frame):
    """The notices about GPUs, but for those on what is hidden: they depend on where we run."""
    return [n for n in frame["notices"] if n["source"] == "nvml" and n["status"] != "hidden"]
