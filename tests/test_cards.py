"""The stand-in's real cards, seen through a fake nvidia-smi, against recordings of the real one."""

from pathlib import Path

import pytest
from harness import cards, fake_smi
from harness.captures import Capture, outline
from harness.standin import DRIVERS, LIBRARY, exported

HARNESS = Path(fake_smi.__file__).parent


def assert_same(name, ours, real):
    if name == "memory.free" or name.endswith("/Free"):
        # nvidia-smi rounds each figure to a MiB, and the cards' free memory is what those leave.
        assert abs(int(ours.split()[0]) - int(real.split()[0])) <= 2, name
    else:
        assert ours == real, name


@pytest.mark.parametrize("loaded", [False, True], ids=["idle", "loaded"])
@pytest.mark.parametrize("card", cards.REAL)
def test_card_matches_its_capture(machine, peer, outside_data, card, loaded):
    capture = Capture(outside_data("nvidia-smi"), card, loaded)
    capture.install(machine, card(loaded))
    client = peer(f"import sys; sys.path.append({str(HARNESS)!r}); from fake_smi import *")
    client.run("nv.nvmlInit()")

    [row] = client("query(FIELDS)")
    for name, value in zip(fake_smi.FIELDS, row.split(", "), strict=True):
        assert_same(name, value, capture.fields[name])

    ours = list(outline("\n".join(client("list(report())"))))
    paths = {path for path, _ in ours}
    real = [(path, value) for path, value in outline(capture.report) if path in paths]
    assert len(paths) >= 10
    assert ("MIG Device/Index" in paths) == (card == cards.h100_mig)
    assert sorted(path for path, _ in ours) == sorted(path for path, _ in real)
    for (path, value), (_, real_value) in zip(ours, real, strict=True):
        assert_same(path, value, real_value)


def test_the_current_driver_exports_only_what_the_real_one_does(standin, outside_data):
    capture = Capture(outside_data("nvidia-smi"), cards.h100)
    assert capture.fields["driver_version"] == DRIVERS["current"][0]
    real = set(capture.section("capabilities :: nvml-symbols").split())
    assert "nvmlInit_v2" in exported(standin / LIBRARY) <= real


def test_nvlink_count(outside_data):
    capture = Capture(outside_data("nvidia-smi"), cards.h100)
    links = capture.section("capabilities :: nvlink -s").count("Link ")
    assert cards.h100().nvlink_count == links


def test_pcie_throughput_is_in_kib():
    """nvml.h and nvidia-smi say KB/s. But the GeForce cards count whole thousands of bytes in
    20 ms, and their readings are such counts only if the unit is 1024 bytes."""
    geforces = [card(loaded) for card in cards.REAL[2:] for loaded in (False, True)]
    readings = [rate for gpu in geforces for rate in (gpu.pcie_tx_kib_s, gpu.pcie_rx_kib_s)]
    step_bytes_per_s = 1000 * 50

    def fits(reading, unit_bytes):
        steps = round(reading * unit_bytes / step_bytes_per_s)
        return steps * step_bytes_per_s // unit_bytes == reading

    assert all(fits(reading, 1024) for reading in readings)
    assert not any(fits(reading, 1000) for reading in readings if reading)
