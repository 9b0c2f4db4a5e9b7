"""Setting power limits through `ergtop serve`, for clients that may not set them."""

# ruff: noqa: F811

import errno
import os
import signal
import stat
import tempfile
from pathlib import Path

import pytest
from harness.limits import wait_for_guards
from harness.namespaces import needs
from harness.program import wait_for
from harness.zeus import zeus_path
from test_hold import SETUP, gpu  # noqa: F401

ZEUS = """
import os, sys
sys.path[:0] = {path!r}.split(os.pathsep)
for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
    del os.environ[name]
from zeus.utils.zeusd import *
client = ZeusdClient(ZeusdConfig.uds(os.environ["ERGTOP_CONTROL_SOCKET"]))

def failure(action):
    try:
        action()
    except Exception as error:
        return str(error)
"""


@pytest.fixture
def path():
    with tempfile.TemporaryDirectory() as folder:  # a socket's path has to be short
        yield Path(folder) / "control"


@pytest.fixture
def server(serve, gpu, path):
    return serve("--control-socket", path, "--control-group", os.getgid())


@pytest.fixture
def env(path):
    return {"ERGTOP_CONTROL_SOCKET": path, "NVML_STANDIN_UNPRIVILEGED": 1}


def test_zeuss_client(server, python, machine, gpu, path, env):
    about = path.stat()
    assert (stat.S_IMODE(about.st_mode), about.st_gid) == (0o660, os.getgid())
    ask = python.session(ZEUS.format(path=zeus_path()), env)
    ask("require_capabilities(client, read_gpu=True, control_gpu=True)")
    ask("client.set_persistence_mode([0], True), client.set_power_limit([0], 300000)")
    assert machine.limit_w(gpu) == 300
    assert "from 200 W to 700 W" in ask("failure(lambda: client.set_power_limit([0], 1000))")
    assert "above 500 W" in ask("failure(lambda: client.set_power_limit([0], 500001))")
    assert machine.limit_w(gpu) == 300
    ask("client.set_power_limit([0], 500000), client.set_power_limit([0], 300000)")
    assert "no GPU 4" in ask("failure(lambda: client.set_power_limit([4], 300000))")
    assert "only power limits" in ask("failure(lambda: client.set_gpu_locked_clocks([0], 1, 2))")
    assert "being tuned by PID" in python(SETUP + "show(failure(Hold))", env=env)
    server.stop()
    assert machine.limit_w(gpu) == 500 and not path.exists()


def test_only_the_group_may_connect(serve, python, machine, gpu, path):
    try:
        os.chown(path.parent, -1, 4242)
    except OSError:
        needs(False, "root, to act as other users")
    path.parent.chmod(0o755)
    serve("--control-socket", path, "--control-group", 4242)
    code = """
import os, socket, sys
os.setgroups([]), os.setgid(int(sys.argv[2])), os.setuid(4242)
with socket.socket(socket.AF_UNIX) as line:
    if not (error := line.connect_ex(sys.argv[1])):
        line.sendall(b"POST /gpu/set_power_limit?gpu_ids=0&power_limit_mw=300000")
        line.sendall(b" HTTP/1.0\\r\\n\\r\\n")
        line.recv(1)
print(error, flush=True)
os._exit(0)
"""
    assert int(python.run(code, path, 4243).stdout) == errno.EACCES
    assert machine.limits_set(gpu) == []
    assert int(python.run(code, path, 4242).stdout) == 0
    assert 300 in machine.limits_set(gpu)


def test_nothing_is_set_over_tcp(server, machine, gpu):
    reply = server.get("/gpu/set_power_limit?gpu_ids=0&power_limit_mw=300000", method="POST")
    assert reply.status == 405 and machine.limits_set(gpu) == []
    assert "gpu-control" not in server.json("/discover")["enabled_api_groups"]


def test_tune_without_privileges(server, ergtop, machine, gpu, env):
    ergtop.run("tune", "--limits", 300, "--", "sleep", 0.05, env=env)
    assert machine.limits_set(gpu) == [500, 300, 500]
    assert "cannot stay" in ergtop.run("tune", "--apply", "--", "true", env=env, status=125).stderr


@pytest.mark.parametrize("victim", ["client", "server"])
def test_either_is_killed(server, serve, python, ergtop, machine, gpu, path, env, victim):
    client = python.start(SETUP + "hold = Hold(); hold.set(300); time.sleep(600)", env=env)
    wait_for(lambda: machine.limit_w(gpu) == 300)
    (client if victim == "client" else server.process).send_signal(signal.SIGKILL)
    wait_for_guards(ergtop)
    assert machine.limit_w(gpu) == 500
    if victim == "server":
        assert "cannot reach the server" in python(SETUP + "show(failure(Hold))", env=env)
        serve("--control-socket", path, "--control-group", os.getgid())
        assert python(SETUP + "show(failure(Hold))", env=env) is None


def test_a_limit_that_a_restart_undid_is_told(server, serve, python, machine, gpu, path, env):
    ask = python.session(SETUP + "hold = Hold(); hold.set(300)", env)
    ask("0")
    server.stop()
    serve("--control-socket", path, "--control-group", os.getgid())
    assert "but became 500 W" in ask("failure(lambda: hold.set(300))")
    ask("hold.set(250), hold.close()")
    assert machine.limits_set(gpu)[-2:] == [250, 500]


def test_a_socket_that_cannot_be_had(ergtop, path):
    flags = "serve", "--listen", "127.0.0.1:0", "--control-socket", path
    assert "need each other" in ergtop.run(*flags, status=2).stderr
    assert "no group" in ergtop.run(*flags, "--control-group", "no such", status=1).stderr
    path.write_text("mine")
    ergtop.run(*flags, "--control-group", os.getgid(), status=1)
    assert path.read_text() == "mine"
