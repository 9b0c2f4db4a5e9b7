"""The other end of peer.py: an expression comes in on each line, and its value goes out."""

import ctypes
import json
import math
import sys

import pynvml


def plain(value):
    if isinstance(value, ctypes.Structure | ctypes.Union):
        value = {name: getattr(value, name) for name, *_ in value._fields_}
    elif isinstance(value, pynvml.nvmlFriendlyObject):
        value = vars(value)
    elif type(value).__module__.startswith("ergtop._") and hasattr(value, "to_dict"):
        value = value.to_dict()
    elif hasattr(value, "_asdict"):
        value = value._asdict()

    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | ctypes.Array):
        return [plain(item) for item in value]
    if isinstance(value, bytes):
        return value.decode("latin-1")
    # Arithmetic on nvitop's NA gives NaN.
    if type(value).__name__ == "NaType" or (isinstance(value, float) and math.isnan(value)):
        return None
    return value


def main():
    names = {}
    for line in sys.stdin:
        try:
            reply = {"value": plain(eval(json.loads(line), names))}
        except pynvml.NVMLError as error:
            reply = {"error": error.value}
        print(json.dumps(reply, default=repr), flush=True)


if __name__ == "__main__":
    main()
