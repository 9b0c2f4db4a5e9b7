"""--connect against servers that are older, newer, broken or not ours at all."""

import base64
import copy
import itertools
import json
import random
import socket

import pytest
from harness.frames import why
from harness.program import strict_json
from harness.scripted_server import STALL, ScriptedServer, head, whole

EVENTS = head("text/event-stream")


@pytest.fixture
def frame(ergtop):
    return ergtop.frame("--demo")


def event(frame):
    return f"data: {json.dumps(frame)}\n\n".encode()


def serving(*pieces):
    return ScriptedServer(lambda request: pieces)


def with_odd_values(frame, seed):
    """In all but the keys without which a frame is refused."""
    numbers = [-1, 0, 1, 255, 2**31, 2**49, -(2**49), 2**63 - 1, 1e-9, 1e14, -1e14]
    texts = ["", "\x1b[2J", "ok", "held", "slurm:", "界" * 300, "1970-01-01T00:00:00Z"]
    odd = [None, *numbers, *texts, True, False, [], [None], [-1], [2**62], ["", "x" * 99], {}]
    needed = {"index", "gpu", "id", "pid", "by", "package", "instances", "xids", "rails"}
    needed |= {"code", "count", "source", "status", "message", "schema", "time", "simulated"}
    chance, sent = random.Random(seed), copy.deepcopy(frame)
    tables = [rows for rows in sent.values() if isinstance(rows, list)]
    tables += [gpu[name] for gpu in sent["gpus"] for name in ("instances", "xids")]
    needed |= {key for key, value in sent.items() if isinstance(value, list | dict)} - {"missing"}
    for rows in [[sent, sent["host"]], *tables]:
        chance.shuffle(rows)
        for row in rows:
            for key in sorted(row.keys() - needed):
                row[key] = chance.choice(odd) if chance.random() < 0.4 else row[key]
    return sent


def complaint(ergtop, *pieces):
    with serving(*pieces) as server:
        result = ergtop.run("--connect", server.address, "--json", status=1)
    assert result.stdout == "" and f"http://{server.address}: " in result.stderr
    return result.stderr


def test_a_frame_arrives_as_it_was_sent_however_it_is_cut(ergtop, frame):
    text = b": hello\r\n\r\nevent: later\rdata: x\r\r" + event(frame).replace(b"\n", b"\r\n")
    cuts = sorted({1, 8, 9, len(text) - 3, len(text) - 1, *range(0, len(text), 997), len(text)})
    with serving(EVENTS, *(text[a:b] for a, b in itertools.pairwise(cuts))) as server:
        assert ergtop.frame("--connect", server.address) == frame


def test_another_version_costs_only_what_differs(ergtop, frame):
    sent = copy.deepcopy(frame)
    sent["new_table"] = [{"new": 1}]
    gpu = sent["gpus"][0]
    del gpu["temperature_c"]
    gpu |= {"new_key": 1, "power_w": "high", "util_percent": None, "throttle_reasons": ['"']}
    gpu["missing"]["util_percent"] = "new_reason"
    with serving(EVENTS, event(sent)) as server:
        got = ergtop.frame("--connect", server.address)
    keys = ("temperature_c", "power_w", "util_percent", "throttle_reasons")
    assert [why(got["gpus"][0], key) for key in keys] == ["unsupported", *["failed"] * 3]
    assert got["gpus"][1:] == frame["gpus"][1:] and got["processes"] == frame["processes"]


def test_slow_keys_are_asked_for_and_done_without(ergtop, frame):
    def answer(request):
        return whole(b"{}", status="400 Bad") if "fields=" in request else [EVENTS, event(frame)]

    with ScriptedServer(answer) as server:
        got = ergtop.frame("--connect", server.address, "--fields", "gpus.pcie_tx_bytes_per_s")
    assert "?fields=default,gpus.pcie_tx_bytes_per_s " in server.requests[0]
    assert why(got["gpus"][0], "pcie_tx_bytes_per_s") == "unsupported"


@pytest.mark.parametrize(
    ("pieces", "cause"),
    [
        ([b"SSH-2.0-OpenSSH_9.2\r\n\r\n"], "not HTTP"),
        (whole(b"<html>", content_type="text/html"), "holds no frame"),
        (whole(b"", status="404 Not Found"), "is that `ergtop serve`"),
        (whole(b"no", status="401 Unauthorized"), "ERGTOP_TOKEN"),
        (whole(b"", status="302 Found", more="Location: /elsewhere\r\n"), "status 302"),
        (whole(b'{"error": "no room\\u001b[2J"}', status="503 No"), "status 503: no room"),
        ([head(status="500 No"), b"x" * 2**16, STALL], "status 500\n"),
        ([head(length=900), b"data: {"], "before its answer was whole"),
        ([EVENTS, b'data: {"schema": 1,\x1b[2J\n\n'], "not JSON"),
        ([EVENTS, b"data: " + b"[" * 100_000 + b"\n\n"], "not JSON"),
        ([EVENTS, b"data: []\n\n"], "not an ergtop frame"),
        ([EVENTS, b'data: {"schema": 2}\n\n'], "newer ergtop"),
        ([EVENTS, b"data: ", *[b"x" * 2**20] * 33, STALL], "larger than 32 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_answer_is_named(ergtop, pieces, cause):
    said = complaint(ergtop, *pieces)
    assert cause in said and "\x1b" not in said


def test_a_server_that_stalls_is_given_up(ergtop):
    assert "has not answered for" in complaint(ergtop, EVENTS, b"data: {", STALL)


def test_nobody_there(ergtop):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        result = ergtop.run("--connect", f"127.0.0.1:{bound.getsockname()[1]}", status=1)
    assert "nothing listens there" in result.stderr


def test_a_frame_whose_rows_cannot_be_joined_is_refused(ergtop, frame):
    without_processes = {key: value for key, value in frame.items() if key != "processes"}
    assert "'processes' is not there" in complaint(ergtop, EVENTS, event(without_processes))
    frame["processes"][0]["gpu"] = 99
    assert "impossible processes.gpu" in complaint(ergtop, EVENTS, event(frame))
    frame["gpus"][1]["index"] = 0
    assert "impossible gpus.index" in complaint(ergtop, EVENTS, event(frame))


def test_odd_values_never_break_a_writer(ergtop, frame):
    for seed in range(6):
        with serving(EVENTS, event(with_odd_values(frame, seed))) as server:
            strict_json(ergtop.run("--connect", server.address, "--json").stdout)
            for form in (["-1"], ["--csv", "--table", "processes"]):
                assert "\x1b[2J" not in ergtop.run("--connect", server.address, *form).stdout


def test_a_counted_stream_fails_when_it_breaks_and_a_followed_one_resumes(ergtop, frame):
    def answer(_):
        """One frame, which every other connection has had before."""
        return [EVENTS, event(frame | {"elapsed_s": len(server.requests) // 2})]

    with ScriptedServer(answer) as server:
        result = ergtop.run("--connect", server.address, "--json", "--count", 2, status=1)
        assert len(result.stdout.splitlines()) == 1 and "is lost: it has ended" in result.stderr
        stream = ergtop.follow("--connect", server.address)
        stream.until(lambda _: len(stream.frames) == 3)
        stream.stop()
    assert len({got["elapsed_s"] for got in stream.frames}) == 3
    assert "Trying again" in stream.stderr and "is back" in stream.stderr


def test_frames_that_queued_up_are_not_taken_for_new(ergtop, frame):
    def answer(_):
        """By the server's count of time, the first connection's second frame is an hour late."""
        times_s = [4000, 400] if len(server.requests) == 1 else [4001]
        return [EVENTS, *(event(frame | {"elapsed_s": each}) for each in times_s), STALL]

    with ScriptedServer(answer) as server:
        stream = ergtop.follow("--connect", server.address)
        stream.until(lambda got: got["elapsed_s"] == 4001)
        stream.stop()
    assert 400 not in [got["elapsed_s"] for got in stream.frames] and stream.stderr == ""


def test_credentials_go_to_the_server_and_into_no_message(ergtop, tmp_path):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbffrom-file\r\n")
    with serving(*whole(b"", status="401 Unauthorized")) as server:
        env = {"ERGTOP_TOKEN": "from-variable", "http_proxy": f"http://{server.address}"}
        said = ergtop.run("--connect", server.address, env=env, status=1).stderr
        arguments = ("--connect", server.address, "--token-file", tmp_path / "token")
        said += ergtop.run(*arguments, env=env, status=1).stderr
        said += ergtop.run("--connect", f"http://ann:p%40ss@{server.address}/n7/", status=1).stderr
        said += ergtop.run("--connect", f"http://{server.address}/p%40ss@n7", status=2).stderr
    basic = base64.b64encode(b"ann:p@ss").decode()
    wanted = ["Bearer from-variable", "Bearer from-file", f"Basic {basic}"]
    for request, header, prefix in zip(server.requests, wanted, ["", "", "/n7"], strict=True):
        assert f"Authorization: {header}\r\n" in request
        assert request.startswith(f"GET {prefix}/api/v1/stream ")
    assert "refuses our token" in said and "from-" not in said and "p%40ss" not in said


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--connect", "a b"], "HOST:PORT"),
        (["--connect", "127.0.0.1:70000"], "HOST:PORT"),
        (["--connect", "ftp://127.0.0.1/"], "HOST:PORT"),
        (["--connect", "127.0.0.1:1", "--demo"], "--demo"),
        (["--connect", "127.0.0.1:1", "--price", "1"], "--price"),
        (["--connect", "127.0.0.1:1", "-ov"], "-ov"),
        (["--connect", "127.0.0.1:1", "--token-file", "absent"], "'absent' cannot be read"),
        (["--token-file", "absent"], "is for --connect"),
    ],
)
def test_wrong_usage(ergtop, arguments, cause):
    assert cause in ergtop.run(*arguments, status=2).stderr
