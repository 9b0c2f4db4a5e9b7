"""Each row of docs/limits.md, with the numbers that stand there: up to a limit works, and past it
comes a refusal or a mark. This runs the optimized program, as sanitizers cannot live under a cap
on memory."""

import contextlib
import itertools
import json
import os
import re
import resource
import subprocess
import threading

import pytest
from harness.frames import said
from harness.program import PATIENCE_S, ROOT, strict_json
from harness.scripted_server import ScriptedServer, head, whole
from harness.sysfs_gpus import Sysfs
from harness.terminal import MODERN, Terminal
from test_cluster import node as cluster_node
from test_cluster import success
from test_jobs import gpu, node  # noqa: F401
from test_serve import health, is_closed

MEMORY_BYTES, CPU_S = 1 << 30, 20
DEMO = ["--demo", "--sample", 0]
ROWS = dict(
    re.findall(r"^\| ([^|*]+) \| ([^|]*\d[^|]*) \|", (ROOT / "docs/limits.md").read_text(), re.M)
)
checked = set()


def limits(row):
    """The numbers in that row of the page. Call it as the file loads."""
    checked.add(row)
    units = {"": 1, " KiB": 1 << 10, " MiB": 1 << 20}
    found = re.findall(r"(\d+(?:,\d{3})*)( [KM]iB|)", ROWS[row])
    return [int(digits.replace(",", "")) * units[unit] for digits, unit in found]


def limit(row):
    (number,) = limits(row)
    return number


@pytest.fixture
def ergtop(ergtop):
    ergtop.path = ROOT / "build/ergtop"
    ergtop.prefix = ["prlimit", f"--as={MEMORY_BYTES}", f"--cpu={CPU_S}", "--"]
    # Otherwise glibc sets 64 MiB of addresses aside for each thread.
    ergtop.prefix += ["env", "MALLOC_ARENA_MAX=1"]
    return ergtop


@pytest.fixture
def file(tmp_path):
    """Returns a file with this text, which is gone after the test, as some are large."""
    path = tmp_path / "input"
    yield lambda text: (path.write_text(text), path)[1]
    path.unlink(missing_ok=True)


def refusal(ergtop, *args, **options):
    result = ergtop.run(*args, status=None, **options)
    assert result.returncode in (1, 2) and result.stdout == "", result.stderr
    return result.stderr


# ---- Files ----

TARIFF = "00:00,0.25\n12:00,0.25\n"
MEASUREMENT = {"power_limit": 300, "energy": 2000, "time": 10}
PROFILE_BYTES, MEASUREMENTS, PROFILE_DEPTH = limits("Profile")
TOKEN_LENGTH, TOKEN_BYTES = limits("Token")
FILES = {
    "config": (limit("Config file"), [*DEMO, "--json", "--config"], "price = 0.25\n"),
    "rates": (limit("Rate file"), [*DEMO, "--json", "--price"], TARIFF),
    "profile": (PROFILE_BYTES, ["tune", "--json", "--profile"], json.dumps([MEASUREMENT])),
    "token": (TOKEN_BYTES, ["serve", *DEMO[:1], "--listen", "127.0.0.1:0", "--token-file"], "a"),
}


def too_large(size):
    return f"larger than {size >> 20} MiB" if size >> 20 else f"larger than {size >> 10} KiB"


@pytest.mark.parametrize("kind", FILES)
def test_a_files_size(ergtop, serve, file, kind):
    size, flags, text = FILES[kind]
    path = file(text.ljust(size))
    if kind == "token":
        server = serve("--demo", "--token-file", path)
        assert server.get("/metrics", headers={"Authorization": "Bearer a"}).status == 200
    else:
        read = strict_json(ergtop.run(*flags, path).stdout)
        assert read.get("price_per_kwh") == 0.25 or read["measurements"][0]["energy_j"] == 2000
    for length in (size + 1, 1 << 40):
        os.truncate(path, length)
        assert too_large(size) in refusal(ergtop, *flags, path)


@pytest.mark.parametrize("kind", FILES)
def test_what_has_no_end_or_is_no_file(ergtop, tmp_path, kind):
    size, flags, _ = FILES[kind]
    assert too_large(size) in refusal(ergtop, *flags, "/dev/zero")
    with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as endless:
        assert too_large(size) in refusal(ergtop, *flags, "/dev/stdin", stdin=endless.stdout)
    assert "it is a folder" in refusal(ergtop, *flags, tmp_path)


def test_a_pipe_needs_a_writer_but_no_quick_one(ergtop, tmp_path):
    def start(*args):
        argv = [*ergtop.prefix, ergtop.path, *map(str, args)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = started.enter_context(subprocess.Popen(argv, env=ergtop.env(), **pipes))
        started.callback(process.kill)
        return process

    for name in ("slow", *FILES):
        os.mkfifo(tmp_path / name)
    with contextlib.ExitStack() as started:
        with open(tmp_path / "slow", "r+b", buffering=0) as slow:
            patient = start(*FILES["rates"][1], tmp_path / "slow")
            for process in [start(*FILES[kind][1], tmp_path / kind) for kind in FILES]:
                assert b"a pipe that nothing writes to" in process.communicate(None, PATIENCE_S)[1]
            slow.write(TARIFF.encode())
        assert strict_json(patient.communicate(None, PATIENCE_S)[0])["price_per_kwh"] == 0.25


def test_a_database_is_a_plain_file(ergtop, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(tmp_path / "sparse", "wb") as sparse:
        sparse.truncate(1 << 40)
    causes = {"/dev/zero": "not a plain", "pipe": "not a plain", ".": "folder", "sparse": "no SQL"}
    for command, (name, cause) in itertools.product(("record", "replay", "report"), causes.items()):
        flags = ["--json"] * (command != "record")
        assert cause in refusal(ergtop, command, tmp_path / name, *flags)
    (tmp_path / "sparse").unlink()


def price(ergtop, path):
    return ergtop.frame(*DEMO, "--price", path)["price_per_kwh"]


RATE_ROWS, RATE_COLUMNS = limits("Rate file's table")
ROWS_ABOVE, TITLE_BYTES, HEADING_BYTES = limits("Above its first rate")


def test_a_rate_files_rows(ergtop, file):
    rows = "".join(f"{1_700_000_000 + 1800 * row},0.25\n" for row in range(RATE_ROWS))
    assert price(ergtop, file(rows + "\n,\n")) == 0.25
    assert f"over {RATE_ROWS} rows" in refusal(ergtop, "--price", file(rows + "1,1"))


# Each ends in what makes 250 a quarter, and is as large as it is told.
RATE_SHAPES = {
    "columns": (
        RATE_COLUMNS,
        lambda n: f"time,value{',' * (n - 2)}EUR/MWh\n00:00 - 24:00,1{',' * (n - 2)}250{',' * 999}",
        f"over {RATE_COLUMNS} columns",
    ),
    "above": (
        ROWS_ABOVE,
        lambda n: "# a remark\n" * (n - 1) + "time,EUR/MWh\n00:00 - 24:00,250",
        f"no rates in its first {ROWS_ABOVE + 1} rows",
    ),
    "title": (
        TITLE_BYTES,
        lambda n: " in eur/mwh".rjust(n, "x") + "\ntime,price\n00:00 - 24:00,250",
        f"over {TITLE_BYTES} bytes",
    ),
    "heading": (
        HEADING_BYTES,
        lambda n: "time," + " eur/mwh".rjust(n, "x") + "\n00:00 - 24:00,250",
        f"column 2 has over {HEADING_BYTES} bytes",
    ),
}


@pytest.mark.parametrize("part", RATE_SHAPES)
def test_a_rate_file_is_read_to_its_edges(ergtop, file, part):
    most, text, words = RATE_SHAPES[part]
    assert price(ergtop, file(text(most))) == 0.25
    assert words in refusal(ergtop, "--price", file(text(most + 1)))


@pytest.mark.parametrize("headings", ["", "time,price\n"])
def test_a_paragraph_with_commas_may_stand_above_the_rates(ergtop, file, headings):
    """Its first clause is then read as part of a heading."""
    terms = "Given for information" + " and without any warranty" * 40 + ", as is\n"
    assert price(ergtop, file(terms + headings + TARIFF)) == 0.25


@pytest.mark.parametrize("piece", ["1\n", "1,", "1," * 200 + "\n", '"'], ids=len)
def test_a_large_file_of_nonsense_is_refused_within_the_caps(ergtop, file, piece):
    path = file(piece * (FILES["rates"][0] // 4 // len(piece)))
    assert "memory" not in refusal(ergtop, "--price", path).replace(str(path), "")


def nested(depth):
    return "[" * depth + "]" * depth


def test_a_profiles_length_and_depth(ergtop, file):
    def profile(count, depth):
        measurements = json.dumps([MEASUREMENT | {"power_limit": 200 + n} for n in range(count)])
        return file(f'{{"measurements": {measurements}, "more": {nested(depth - 1)}}}')

    flags = FILES["profile"][1]
    read = strict_json(ergtop.run(*flags, profile(MEASUREMENTS, PROFILE_DEPTH)).stdout)
    assert len(read["measurements"]) == MEASUREMENTS
    assert f"1 to {MEASUREMENTS} objects" in refusal(ergtop, *flags, profile(MEASUREMENTS + 1, 2))
    assert "depth" in refusal(ergtop, *flags, profile(1, PROFILE_DEPTH + 1))
    assert "objects" in refusal(ergtop, *flags, file("[" + "{}," * (PROFILE_BYTES // 3 - 2) + "0]"))


def test_a_tokens_length(ergtop, serve, file):
    longest = {"ERGTOP_TOKEN": "x" * TOKEN_LENGTH}
    server = serve("--demo", env=longest)
    assert ergtop.frame("--connect", server.address, env=longest)["simulated"]
    path = file("x" * (TOKEN_LENGTH + 1))
    assert f"at most {TOKEN_LENGTH}" in refusal(ergtop, *FILES["token"][1], path)


LOG_LINE = limit("A line in a log for `ergtop.zeus.utils`")


def test_a_line_of_zeuss_logs(python, file):
    code = """
        import sys
        from ergtop.zeus.utils.testing import ReplayZeusMonitor
        monitor = ReplayZeusMonitor(log_file=sys.argv[1], match_window_name=False)
        monitor.begin_window("", False)
        show(monitor.end_window("", False).total_energy)
        ReplayZeusMonitor(log_file="/dev/zero")
    """
    row = "0," + ",1,7".rjust(LOG_LINE - 2, "x")
    path = file(f"start_time,window_name,elapsed_time,gpu0_energy\n{row}\r\n")
    result = python.run(code, path, status=1)
    assert result.stdout == "7.0\n" and f"a line of over {LOG_LINE} characters" in result.stderr


# ---- Flags and variables ----

HOST_PROC_BYTES = limit("`--host-proc`")
DEVICE_LIST_BYTES = limit("A list of visible AMD or Intel GPUs")


def test_the_path_of_the_hosts_proc(ergtop):
    assert ergtop.frame("--host-proc", "/proc".rjust(HOST_PROC_BYTES, "/"))
    longer = {"ERGTOP_HOST_PROC": "/proc".rjust(HOST_PROC_BYTES + 1, "/")}
    assert f"over {HOST_PROC_BYTES} bytes" in refusal(ergtop, "--json", env=longer)


def test_a_list_of_visible_gpus(ergtop):
    sysfs = Sysfs(ergtop.env()["ERGTOP_SYSFS"])
    for card in (sysfs.radeon(), sysfs.radeon("0000:04:00.0")):
        sysfs.give_rocm(card)

    def frame(length):
        return ergtop.frame("-ov", env={"ROCR_VISIBLE_DEVICES": "1".rjust(length)})

    assert [row["index"] for row in frame(DEVICE_LIST_BYTES)["gpus"]] == [1]
    longer = frame(DEVICE_LIST_BYTES + 1)
    assert longer["gpus"] == [] and f"DEVICES has over {DEVICE_LIST_BYTES} bytes" in said(longer)


def test_the_longest_arguments_that_linux_passes(ergtop):
    pids = ",".join(map(str, range(5_000_000, 5_016_000)))
    assert ergtop.frame(*DEMO, "--pid", *[pids] * 8)["processes"] == []
    assert ergtop.frame(*DEMO, "--fields", "gpus.index," * 11_000)["gpus"][1]["index"] == 1
    for flag in ("--", "-", "--fields=", "--interval=", "--price=", "--config=", "--connect="):
        assert refusal(ergtop, "--json", flag + "x" * 130_000)


# ---- The machine ----

COMMAND_BYTES = limit("Command line")
LABEL_BYTES = limit("A label's value")


def test_a_command_line_is_cut_with_a_mark(ergtop, serve, children, gpu):  # noqa: F811
    full = "x" * COMMAND_BYTES
    expected = {
        (full,): full,
        (full + "y",): full + "...",
        (full, "y"): full + "...",
        (full[1:] + "€",): full[1:] + "...",
        (full[:LABEL_BYTES],): full[:LABEL_BYTES],
        ("python", *["y" * 100_000] * 15): "python ".ljust(COMMAND_BYTES, "y") + "...",
    }
    commands = {children.sleeping(*argv).pid: command for argv, command in expected.items()}
    for pid in commands:
        gpu.add_process(pid)

    def shown(frame):
        return {row["pid"]: row["command"] for row in frame["processes"]}

    server = serve("--arguments")
    assert shown(server.frame(lambda frame: all(shown(frame).values()))) == commands
    metrics = server.metrics(lambda metrics: "yyy" in metrics.text)
    for pid, command in commands.items():
        (info,) = metrics.all("ergtop_process_info", pid=pid)
        cut = command[:LABEL_BYTES] + "..." * (len(command) > LABEL_BYTES)
        assert info.labels["command"] == cut


def test_the_largest_environment_that_linux_passes(python, children, gpu):  # noqa: F811
    before = resource.getrlimit(resource.RLIMIT_STACK)
    if before[1] != resource.RLIM_INFINITY:
        pytest.skip("the limit on the stack keeps environments small")
    resource.setrlimit(resource.RLIMIT_STACK, (64 << 20, before[1]))
    try:
        child = children.sleeping(env={f"V{n}": "x" * 100_000 for n in range(60)})
    finally:
        resource.setrlimit(resource.RLIMIT_STACK, before)
    code = """
        import sys
        from ergtop.nvitop import HostProcess
        show([len(value) for value in HostProcess(int(sys.argv[1])).environ().values()])
    """
    assert python(code, child.pid) == [100_000] * 60


def test_the_longest_name_of_a_user(ergtop, node):  # noqa: F811
    name = "@example.org".rjust(255, "x")
    node.write("etc/passwd", f"{name}:x:0:0::/:/bin/sh\n")
    pid = node.run_in("/")
    frame = ergtop.follow("--user", name).until(lambda frame: frame["processes"])
    assert [(row["pid"], row["user"]) for row in frame["processes"]] == [(pid, name)]


COLUMNS, LINES = limits("Terminal")


def test_a_huge_terminal_and_a_huge_paste(ergtop):
    with contextlib.closing(Terminal(COLUMNS + 9, LINES + 9)) as terminal:
        terminal.start([*ergtop.prefix, ergtop.path, "--demo"], ergtop.env(MODERN))
        cells = terminal.screen.buffer
        terminal.until(lambda: "quit" in "".join(cell.data for cell in cells[LINES - 1].values()))
        drawn = [x for row in cells.values() for x, cell in row.items() if cell.data != " "]
        assert COLUMNS - 4 <= max(drawn) < COLUMNS

        # Any q of it that counted would end the program before the key for help.
        paste = "\x1b[200~" + "q" * 200_000 + "\x1b[201~h"
        threading.Thread(target=terminal.press, args=[paste], daemon=True).start()
        terminal.until(lambda: b"Help" in terminal.output, "the help")
        terminal.press("qq")
        assert terminal.ends() == 0


FILTER_BYTES = limit("A typed filter")


def test_a_typed_filter(ergtop):
    with contextlib.closing(Terminal(200, 30)) as terminal:
        terminal.start([*ergtop.prefix, ergtop.path, "--demo"], ergtop.env(MODERN)).shows("quit")
        terminal.press("\\" + "x" * 1000 + "\x7fy")
        terminal.shows("xy")
        assert re.search("x+y", terminal.text)[0] == "y".rjust(FILTER_BYTES, "x")


# ---- The server ----

REQUEST_BYTES = limit("A request's line and headers")
CONNECTIONS = limit("Connections")
STREAMS = limit("Streams, and requests that wait for a frame")
IDLE_S = limit("Time to send a request, or without reading any of a reply")


def test_a_requests_size(serve):
    server = serve("--demo")
    assert server.get("/metrics", headers={"Note": "x" * (REQUEST_BYTES - 1024)}).status == 200
    with contextlib.suppress(ConnectionError):
        assert server.get("/metrics", headers={"Note": "x" * REQUEST_BYTES}).status in (413, 431)
    assert server.frame()["simulated"]


def test_connections_and_streams(ergtop, serve):
    server = serve("--demo", "--interval", 3600, "--idle-timeout", 3600)
    server.frame()
    idlers = []
    for _ in range(CONNECTIONS):
        idlers.append(server.connect())
        health(idlers[-1])
    health(idlers[1])
    health(server.connect())
    assert is_closed(idlers[0])
    for _ in range(STREAMS):
        server.events()
    assert "too many streams" in server.json("/api/v1/stream", 503)["error"]
    assert f"(default {IDLE_S})" in ergtop.run("serve", "--help").stdout


# ---- Answers ----

FRAME_BYTES, FRAME_ROWS = limits("A frame, for `--connect`")
VALUES, FRAME_DEPTH, ANSWER_DEPTH = limits("JSON in a frame or a Prometheus series")
ANSWER_BYTES = limit("Prometheus")


def ask(ergtop, pieces, *flags):
    """The exit status, and what it printed."""
    with ScriptedServer(lambda _: pieces) as server:
        result = ergtop.run(*flags, server.address, "--json", status=None)
    return result.returncode, result.stdout + result.stderr


def test_a_frame_from_another_machine(ergtop):
    frame = json.dumps(ergtop.frame(*DEMO))

    def expect(more, status, words):
        event = f'data: {frame[:-1]}, "more": {more}}}\n\n'.encode()
        result = ask(ergtop, [head("text/event-stream"), event], "--connect")
        assert result[0] == status and words in result[1], result[1][:500]

    fine = (0, '"simulated":true')
    expect("0".ljust(FRAME_BYTES - len(frame) - 100), *fine)
    expect("0".ljust(FRAME_BYTES), 1, too_large(FRAME_BYTES))
    expect(nested(FRAME_DEPTH - 1), *fine)
    expect(nested(FRAME_DEPTH), 1, "depth")
    expect("[" + "0," * (VALUES - len(frame)) + "0]", *fine)
    expect("[" + "0," * VALUES + "0]", 1, f"over {VALUES} values")
    expect("[" + "{}," * (FRAME_BYTES // 4) + "0]", 1, f"over {VALUES} values")
    expect(f'0, "processes": [{"{}," * FRAME_ROWS}{{}}]', 1, f"over {FRAME_ROWS:,} rows")


def test_an_answer_of_prometheus(ergtop):
    body = success(cluster_node("n1", "free"))[1].decode()

    def expect(text, status, words):
        result = ask(ergtop, whole(text.encode()), "cluster", "--prometheus")
        assert result[0] == status and words in result[1], result[1][:500]

    fine = (0, '"node_count":1')
    expect(body.ljust(ANSWER_BYTES), *fine)
    expect(body.ljust(ANSWER_BYTES + 1), 1, too_large(ANSWER_BYTES))
    expect(f'{body[:-1]}, "more": {nested(ANSWER_DEPTH - 1)}}}', *fine)
    expect(f'{body[:-1]}, "more": {nested(ANSWER_DEPTH)}}}', 1, "not that of a Prometheus query")
    crowded = body.replace('"value"', f'"more": [{"{}," * VALUES}0], "value"', 1)
    expect(crowded, 1, f"over {VALUES} values")


# ---- Limits that other tests reach ----

# Those tests are above, in test_limits_machine.py, in test_windows_limits.py and in tests/unit.
CONSTANTS = {
    "A named pipe in place of one of these": [("WRITER_PATIENCE_MS", 1 / 1000)],
    "Recording": ["ERG_PLACES_PER_FRAME"],
    "An optimizer's choices": ["ERG_MOST_LIMITS", "ERG_MOST_BATCH_SIZES"],
    "GPUs": ["ERG_MAX_GPUS"],
    "CPU packages": ["ERG_MAX_PACKAGES"],
    "Processes on one GPU": ["MAX_RECORDS"],
    "Environment": [
        "linux/actions.c:MAX_ENVIRONMENT_BYTES",
        "windows/actions.c:MAX_ENVIRONMENT_BYTES",
    ],
    "A process's cgroup file": ["CGROUP_BYTES"],
    "A container's files": ["job_names.c:LARGEST_FILE_BYTES", "json_scan.c:MOST_DEPTH"],
    "Depth of the process tree": ["process_table.c:DEEPEST"],
    "Depth of a process below `ergtop run`": ["command_tree.c:MOST_STEPS"],
    "Processes of WSL's system distro": ["MAX_WATCHED"],
    "A line from a helper under WSL": ["LONGEST_LINE_BYTES"],
    "Accounts of one kind": ["ERG_MAX_ACCOUNTS"],
    "`--pcm`": ["MOST_ANSWER_BYTES"],
}


def constant(sources, name, scale=1):
    place, _, name = name.rpartition(":")
    text = "".join(text for path, text in sources.items() if path.endswith(place) and name in text)
    (value,) = re.findall(rf"\b{name} = (\d+(?: << \d+)?)", text)
    number, _, shift = value.partition(" << ")
    return (int(number) << int(shift or 0)) * scale


def test_the_page_has_no_number_that_is_not_checked():
    sources = {str(path): path.read_text() for path in ROOT.glob("src/**/*.[ch]")}
    for row, names in CONSTANTS.items():
        names = [name if isinstance(name, tuple) else [name] for name in names]
        assert limits(row) == [constant(sources, *name) for name in names], row
    assert checked == ROWS.keys()
