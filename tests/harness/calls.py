"""The driver's functions that ergtop calls, from its own table, and what their errors mean."""

import re

from harness.program import ROOT
from harness.scenario import Error

_ROWS = re.findall(
    r'FUNCTION\((\w+),\s*"(\w+)",\s*\w+,\s*(\w+)\)',
    (ROOT / "src/sources/nvml/library.h").read_text(),
)
_NAMES = {key: f"nvml{symbol}" for key, symbol, _ in _ROWS}
CALLS = list(_NAMES.values())

# What is asked where the driver lacks a function. These two give another structure.
_REPLACED = {
    "nvmlDeviceGetMemoryInfo_v2": "nvmlDeviceGetMemoryInfo",
    "nvmlDeviceGetTemperatureV": "nvmlDeviceGetTemperature",
}
OLDER = {_NAMES[key]: _NAMES[older] for key, _, older in _ROWS if older != "NONE"} | _REPLACED
_NEWER = {older: newer for newer, older in OLDER.items()}

_REASONS = {
    Error.NOT_SUPPORTED: "unsupported",
    Error.FUNCTION_NOT_FOUND: "unsupported",
    Error.ARGUMENT_VERSION_MISMATCH: "unsupported",
    Error.DEPRECATED: "unsupported",
    Error.NO_PERMISSION: "denied",
    Error.OPERATING_SYSTEM: "denied",
    Error.GPU_IS_LOST: "lost",
}


def reason_for(error):
    return _REASONS.get(error, "failed")


def one_of_each_reason(chance):
    reasons = sorted({reason_for(error) for error in Error})
    return [chance.choice([e for e in Error if reason_for(e) == reason]) for reason in reasons]


def newer_versions(call):
    """The newest comes last."""
    return [_NEWER[call], *newer_versions(_NEWER[call])] if call in _NEWER else []


def newest(call):
    return [call, *newer_versions(call)][-1]


def is_about_a_gpu(call):
    return call.startswith("nvmlDevice") and "GetCount" not in call


def falls_back(call, error):
    """Whether an older version takes over. WSL refuses what it lacks with an unknown error."""
    if call in _REPLACED and reason_for(error) == "unsupported":
        return True
    takes_a_handle = (is_about_a_gpu(call) and "GetHandle" not in call) or "SetWait" in call
    refused = error == Error.FUNCTION_NOT_FOUND or (error == Error.UNKNOWN and takes_a_handle)
    return call in OLDER and refused


def lack_newer_versions(machine, call, gpu):
    for newer in newer_versions(call):
        machine.fail(Error.FUNCTION_NOT_FOUND, f"{newer}$", gpu)
