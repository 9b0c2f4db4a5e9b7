"""zeusd's reading routes, before Zeus's own clients."""

import time

import pytest
from harness import cards
from harness.powercap import Powercap
from harness.program import wait_for
from harness.standin import Error
from harness.zeus import zeus_path

SETUP = """
import os, sys
sys.path[:0] = {path!r}.split(os.pathsep)
for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
    del os.environ[name]
from dataclasses import asdict
from zeus.utils.zeusd import *

def connect(token=None, **options):
    global config, client
    config = ZeusdConfig.tcp("127.0.0.1", {port}, token=token, **options)
    client = ZeusdClient(config)

def failure(action):
    try:
        action()
    except Exception as error:
        return f"{{type(error).__name__}}: {{error}}"
"""


@pytest.fixture
def zeus(peer):
    return lambda server: peer(SETUP.format(path=zeus_path(), port=server.port))


def test_zeus_reads_gpus_and_cpus(machine, serve, zeus, tmp_path):
    first, _ = machine.add(cards.distinct()), machine.add(cards.rtx_4080_super())
    rapl = Powercap(tmp_path)
    package, dram = rapl.zone("0", "package-0", watts=120), rapl.zone("0:0", "dram", watts=15)
    rapl.zone("1", "package-1", watts=90)
    with rapl.running():
        server = serve("--sysfs", tmp_path)
        early = server.json("/cpu/get_cumulative_energy?cpu=true&dram=true")
        assert early["0"]["cpu_energy_uj"] > early["0"]["dram_energy_uj"] > 0
        ask = zeus(server)
        ask("connect()")
        assert ask("[asdict(gpu) for gpu in client.gpus]") == [
            {"id": 0, "name": first.name},
            {"id": 1, "name": "NVIDIA GeForce RTX 4080 SUPER"},
        ]
        assert ask("client.cpu_ids, client.dram_available") == [[0, 1], [True, False]]
        assert ask("client.can_read_gpu, client.can_read_cpu, client.can_control_gpu") == [
            True,
            True,
            False,
        ]
        assert ask("client.get_gpu_power().power_mw") == {"0": 187_250, "1": 26_200}
        assert ask("client.get_gpu_power([1]).power_mw") == {"1": 26_200}
        assert ask("client.get_power_limit([0])") == {"0": 230_000}
        assert ask("client.get_power_limit_constraints([0])") == {"0": [105_000, 260_000]}
        assert ask("client.get_persistence_mode()") == {"0": True, "1": False}
        before_s, told_s, after_s = time.time(), ask("client.get_time()"), time.time()
        assert before_s - 0.001 <= told_s <= after_s

        energy = "client.get_gpu_energy([0])[0]"
        start_mj = ask(energy)
        assert 123_456_789_000 <= start_mj < 123_456_789_000 + 187_250 * 3600
        wait_for(lambda: ask(energy) > start_mj)
        power = "asdict(client.get_cpu_power())['power_mw']"
        watts = wait_for(lambda: (found := ask(power))["0"]["dram_mw"] and found)
        assert watts["1"]["dram_mw"] is None and type(watts["0"]["cpu_mw"]) is int
        assert "only reads" in ask("failure(lambda: client.set_power_limit([0], 200000))")
        assert "gpu-control" in ask(
            "failure(lambda: require_capabilities(client, control_gpu=True))"
        )

    def settled():
        elapsed_s = server.frame()["elapsed_s"]
        server.frame(lambda frame: frame["elapsed_s"] > elapsed_s + 0.2)
        return ask("asdict(client.get_cpu_energy([0])[0])")

    start = settled()
    package.add(joules=5)
    dram.add(joules=2)
    gained = {"cpu_energy_uj": 5_000_000, "dram_energy_uj": 2_000_000}
    wait_for(
        lambda: (
            settled() == {key: pytest.approx(start[key] + uj, abs=2) for key, uj in gained.items()}
        )
    )
    assert ask("client.get_cpu_energy([0], cpu=False)[0].cpu_energy_uj") is None


def test_zeus_streams_power_with_a_token(serve, zeus):
    ask = zeus(serve("--demo", env={"ERGTOP_TOKEN": "example-token"}))
    ask("connect()")
    assert "no token was provided" in ask("client.auth_error")
    ask("connect('wrong')")
    assert "Token rejected" in ask("client.auth_error")
    ask("connect('example-token', gpu_indices=[0, 5])")
    assert ask("client.auth_error, sorted(client.granted_scopes)") == [
        None,
        ["cpu-read", "gpu-read"],
    ]

    ask.run("from zeus.monitor.power_streaming import PowerStreamingClient")
    ask.run("stream = PowerStreamingClient([config])")

    def whole():
        for one in ask("[asdict(readings) for readings in stream.get_power().values()]"):
            return len(one["gpu_power_w"]) == len(one["cpu_power_w"]) == 2 and one

    first = wait_for(whole)
    assert first["gpu_power_w"].keys() == {"0", "5"}
    wait_for(lambda: 500 < whole()["gpu_power_w"]["0"] < 700, "the end of the demo's checkpoint")
    assert first["cpu_power_w"]["0"]["cpu_w"] > first["cpu_power_w"]["0"]["dram_w"] > 0
    wait_for(lambda: whole()["timestamp_s"] > first["timestamp_s"])


def test_a_missing_figure_is_an_error_and_never_zero(machine, serve):
    machine.add(cards.h100())
    machine.add(cards.h100(energy_mj=None))
    machine.lose(machine.add(cards.h100()))
    machine.fail(Error.NO_PERMISSION, "GetPersistenceMode", 0)
    server = serve()
    available = [gpu["cumulative_energy_available"] for gpu in server.json("/discover")["gpus"]]
    assert available == [True, False, False]
    for path, status, device, cause in (
        ("get_cumulative_energy?gpu_ids=0,1", 400, "1", "unsupported"),
        ("get_persistence_mode?gpu_ids=0", 403, "0", "denied"),
        ("get_power", 500, "2", "lost"),
        ("get_power?gpu_ids=7", 400, "7", "no gpu 7"),
        ("stream_power?gpu_ids=7", 400, "7", "no gpu 7"),
    ):
        [(found, message)] = server.json(f"/gpu/{path}", status)["errors"].items()
        assert found == device and cause in message
    for ids in ("", "0,", "x", "-1", "256", "0;1", "9" * 30):
        assert "gpu_ids takes" in server.json(f"/gpu/get_power?gpu_ids={ids}", 400)["error"]
    assert "dram must be" in server.json("/cpu/get_cumulative_energy?cpu=true", 400)["error"]
    events = server.events("/gpu/stream_power")
    assert [events.next()["gpu_id"] for _ in range(4)] == [0, 1, 0, 1]
