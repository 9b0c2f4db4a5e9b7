"""Work that is as fast as the stand-in's power limit allows. As a program: SECONDS [DEMAND_W]."""

import ctypes
import sys
import time

IDLE_W = 70


def limit_w(index=0):
    nvml, handle, limit = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_void_p(), ctypes.c_uint()
    assert nvml.nvmlInit_v2() == 0
    assert nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(handle)) == 0
    assert nvml.nvmlDeviceGetPowerManagementLimit(handle, ctypes.byref(limit)) == 0
    return limit.value / 1000


def slowdown(limit, demand_w):
    """Power above idle goes with the cube of the clock."""
    return max(1, (demand_w - IDLE_W) / (limit - IDLE_W)) ** (1 / 3)


def work(seconds, demand_w=700, index=0):
    time.sleep(seconds * slowdown(limit_w(index), demand_w))


if __name__ == "__main__":
    work(*map(float, sys.argv[1:]))
