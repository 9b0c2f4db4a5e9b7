"""Fixtures for all tests. tests/standin/README.md shows them in use."""

import contextlib
import signal

import hypothesis
import pytest

pytest.register_assert_rewrite("harness")

from harness.namespaces import Namespace  # noqa: E402
from harness.peer import Peer  # noqa: E402
from harness.processes import Children  # noqa: E402
from harness.program import BUILD, SHARED, Program  # noqa: E402
from harness.python import Python  # noqa: E402
from harness.serving import Server  # noqa: E402
from harness.standin import LIBRARY, Machine  # noqa: E402
from harness.tmux import Tmux  # noqa: E402

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")

# A job in the background or under nohup ignores these, and the programs that tests start would
# inherit that. They do not inherit a handler.
for number in (signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def standin():
    """The folder of the compiled stand-in."""
    if not (BUILD / "standin" / LIBRARY).exists():
        pytest.fail(f"no stand-in under {BUILD}: run `make asan`, or set ERGTOP_BUILD")
    return BUILD / "standin"


@pytest.fixture
def machine(standin, tmp_path_factory):
    """A working driver with no GPUs yet."""
    return Machine(tmp_path_factory.mktemp("machine"), standin)


@pytest.fixture
def children(standin, tmp_path_factory):
    with contextlib.closing(Children(tmp_path_factory.mktemp("children"), standin)) as started:
        yield started


@pytest.fixture
def host(standin, tmp_path_factory):
    """A PID namespace to play the host, so that its PIDs can be chosen too."""
    folder = tmp_path_factory.mktemp("host")
    with contextlib.closing(Namespace(folder, standin / "occupant")) as namespace:
        yield namespace


@pytest.fixture
def ergtop(machine, tmp_path_factory):
    """The program, on `machine`."""
    with contextlib.closing(Program(machine, tmp_path_factory.mktemp("ergtop"))) as program:
        yield program


@pytest.fixture
def peer(machine):
    """Returns a running Python client of `machine`, given the statements that it starts with."""
    with contextlib.ExitStack() as started:
        yield lambda *setup: started.enter_context(contextlib.closing(Peer(machine, *setup)))


@pytest.fixture
def python(ergtop, tmp_path_factory):
    """Runs code against the Python package, on `machine`."""
    with contextlib.closing(Python(ergtop, tmp_path_factory.mktemp("python"))) as interpreter:
        yield interpreter


@pytest.fixture(scope="session")
def outside_data():
    """Returns a folder of other people's recordings, or skips the test."""

    def folder(name):
        if not (SHARED / "data" / name).is_dir():
            pytest.skip(f"the recordings in data/{name} are absent; ERGTOP_SHARED names their home")
        return SHARED / "data" / name

    return folder


@pytest.fixture
def tmux(ergtop, tmp_path_factory):
    """Returns the screen, started with these arguments in a private tmux."""
    with contextlib.ExitStack() as started:
        yield lambda *args, **options: started.enter_context(
            contextlib.closing(Tmux(tmp_path_factory.mktemp("tmux"), ergtop, *args, **options))
        )


@pytest.fixture
def serve(ergtop):
    """Returns `ergtop serve` on `machine`, started with these arguments on a free port."""
    with contextlib.ExitStack() as started:

        def start(*args, env=None):
            server = Server([*ergtop.prefix, ergtop.path, "serve"], ergtop.env(env), *args)
            return started.enter_context(contextlib.closing(server))

        yield start
