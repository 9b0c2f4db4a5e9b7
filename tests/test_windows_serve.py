"""`ergtop.exe serve`, under Wine."""

import signal

from harness import cards
from harness.wine import *  # noqa: F403
from test_serve import ask, health, is_closed, is_described


def test_it_serves_streams_and_ends_on_ctrl_c(machine, children, serve):
    gpu = machine.add(cards.h100(True))
    gpu.add_process(children.sleeping("python", "--key=secret"), sm_percent=90)
    server = serve("--metrics", "both", env={"ERGTOP_TOKEN": "example-token"})
    assert server.get("/metrics").status == 401
    server.token = "example-token"
    assert server.get("/metrics", headers={"Host": "site.test"}).status == 403
    [process] = server.frame(is_described)["processes"]
    assert process["command"] == process["name"]

    metrics = server.metrics(lambda metrics: metrics.sum("ergtop_user_energy_joules_total") > 0)
    assert metrics.value("ergtop_gpu_power_watts") == metrics.value("gpu_power_usage_W") == 631.95
    assert metrics.value("ergtop_host_info", platform="windows") and "secret" not in metrics.text
    assert metrics.all("host_net_io_rx_data_MiB") and metrics.all("host_disk_usage_total_MiB")
    assert server.json("/gpu/get_power")["power_mw"] == {"0": 631_950}

    events = server.events()
    gpu.temperature_c = 77
    events.until(lambda frame: frame["gpus"][0]["temperature_c"] == 77)
    assert server.stop(signal.SIGINT) == 0


def test_ports_and_connections_are_limited(ergtop, serve):
    server = serve("--demo", "--max-connections", 2, "--idle-timeout", 3600)
    result = ergtop.run("serve", "--demo", "--listen", server.address, status=1)
    assert "another program has that port" in result.stderr
    server.frame()
    idlers = []
    for _ in range(12):
        idlers.append(server.connect())
        health(idlers[-1])
    assert all(is_closed(idler) for idler in idlers[:-2])
    ask(idlers[-1], "/nothing")
    assert idlers[-1].recv(12) == b"HTTP/1.1 404"
