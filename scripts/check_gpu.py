#!/usr/bin/env python3
"""Compares ergtop with nvidia-smi on this machine's GPUs, and prints a report in Markdown.

Exit status: 0 if they agree, 1 if they differ, 2 if they could not be compared.
It changes nothing on the GPUs, and needs only Python 3.8 and its standard library.
"""

from __future__ import annotations

import argparse
import datetime
import itertools
import json
import math
import os
import platform
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any, Callable, NamedTuple  # noqa: UP035

MIB = 1 << 20
PATIENCE_S = 300
# A figure can stray between two readings of nvidia-smi. It differs only if it does every time.
ROUNDS = 4
TIMED_FRAMES = 4
PRIVATE_KEYS = ("uuid", "serial")
THROTTLE_BITS = {
    0x2: "application_clocks",
    0x4: "power_cap",
    0x8: "hw_slowdown",
    0x10: "sync_boost",
    0x20: "sw_thermal",
    0x40: "hw_thermal",
    0x80: "hw_power_brake",
    0x100: "display_clocks",
}


class CannotCheckError(Exception):
    pass


class Missing(NamedTuple):
    reason: str


class Field(NamedTuple):
    """`sources` are alternatives: fields of --query-gpu, or paths in the output of -q."""

    key: str
    sources: str
    parse: Callable[[str], Any] = str
    slack: float = 0
    slack_share: float = 0


class Result(NamedTuple):
    verdict: str
    ours: Any
    theirs: Any


def first_word(text: str) -> str:
    return text.split()[0]


def number(text: str) -> float:
    return float(first_word(text))


def size(text: str) -> int:
    return int(first_word(text)) * MIB


def rate(text: str) -> int:
    return int(first_word(text)) * 1024


def switch(text: str) -> bool:
    return text in ("Enabled", "Yes")


def reasons(text: str) -> list[str]:
    return sorted(name for bit, name in THROTTLE_BITS.items() if int(text, 16) & bit)


GPU_FIELDS = [
    Field("name", "name"),
    Field("uuid", "uuid"),
    Field("serial", "serial"),
    Field("pci_bus_id", "pci.bus_id"),
    Field("driver_version", "driver_version|kmd_version"),
    Field("cuda_version", "/CUDA UMD Version|/CUDA Version", first_word),
    Field("compute_capability", "compute_cap"),
    Field("driver_model", "driver_model.current", str.lower),
    Field("util_percent", "utilization.gpu", number, 5),
    Field("memory_util_percent", "utilization.memory", number, 5),
    Field("encoder_percent", "utilization.encoder", number, 5),
    Field("decoder_percent", "utilization.decoder", number, 5),
    *(
        Field(f"memory_{part}_bytes", f"memory.{part}", size, 2 * MIB)
        for part in ("used", "reserved", "free", "total")
    ),
    *(
        Field(f"bar1_{part.lower()}_bytes", f"/BAR1 Memory Usage/{part}", size, 2 * MIB)
        for part in ("Used", "Free", "Total")
    ),
    Field("temperature_c", "temperature.gpu", number, 2),
    Field("fan_percent", "fan.speed", number, 2),
    Field("performance_state", "pstate"),
    *(
        Field(f"{clock}_clock_mhz", f"clocks.current.{clock}", number, 0, 0.03)
        for clock in ("sm", "graphics", "memory", "video")
    ),
    *(
        Field(f"max_{clock}_clock_mhz", f"clocks.max.{clock}", number)
        for clock in ("sm", "graphics", "memory")
    ),
    Field("max_video_clock_mhz", "/Max Clocks/Video", number),
    Field(
        "throttle_reasons", "clocks_event_reasons.active|clocks_throttle_reasons.active", reasons
    ),
    Field("power_w", "power.draw", number, 2, 0.05),
    Field("power_limit_w", "enforced.power.limit", number, 0.01),
    Field("pcie_generation", "pcie.link.gen.current", number),
    Field("pcie_width", "pcie.link.width.current", number),
    # Two samples of 20 ms, taken at different times, need not be alike.
    Field("pcie_tx_bytes_per_s", "/PCI/Tx Throughput", rate, math.inf),
    Field("pcie_rx_bytes_per_s", "/PCI/Rx Throughput", rate, math.inf),
    Field("ecc_corrected_errors", "ecc.errors.corrected.volatile.total", number),
    Field("ecc_uncorrected_errors", "ecc.errors.uncorrected.volatile.total", number),
    Field("compute_mode", "compute_mode", str.lower),
    Field("persistence_mode", "persistence_mode", switch),
    Field("display_active", "display_active", switch),
    Field("display_attached", "display_attached|display_mode", switch),
    Field("mig_mode", "mig.mode.current", switch),
]
INSTANCE_FIELDS = [
    Field("gpu_instance_id", "/GPU Instance ID", number),
    Field("compute_instance_id", "/Compute Instance ID", number),
    Field("sm_count", "/Device Attributes/Shared/Multiprocessor count", number),
    *(
        Field(f"{key}_{part.lower()}_bytes", f"/Shared {title}/{part}|/{title}/{part}", size, MIB)
        for key, title, parts in [
            ("memory", "FB Memory Usage", ("Used", "Free", "Total")),
            ("bar1", "BAR1 Memory", ("Used", "Total")),
        ]
        for part in parts
    ),
]
PROCESS_FIELDS = [
    Field("type", "/Type"),
    Field("gpu_memory_bytes", "/Used GPU Memory", size, 2 * MIB),
]
TABLES = {"gpus": GPU_FIELDS, "instances": INSTANCE_FIELDS, "processes": PROCESS_FIELDS}
QUERIED = ["index"] + [
    source for field in GPU_FIELDS for source in field.sources.split("|") if source[0] != "/"
]


class Row(NamedTuple):
    table: str
    gpu: int
    number: int = 0  # a MIG device's index, or a PID

    def __str__(self) -> str:
        part = {"gpus": "", "instances": " MIG {}", "processes": " PID {}"}[self.table]
        return f"GPU {self.gpu}{part.format(self.number)}"


def run(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command, capture_output=True, errors="replace", timeout=PATIENCE_S)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CannotCheckError(f"cannot run {command[0]}: {error}") from error


def output_of(result: subprocess.CompletedProcess[str]) -> str:
    if result.returncode != 0:
        message = (result.stderr or result.stdout).strip()
        raise CannotCheckError(f"{result.args[0]} ended with status {result.returncode}: {message}")
    return result.stdout


def query_gpus(smi: str, names: list[str]) -> list[dict[str, str]]:
    """Takes out of `names` the fields that this nvidia-smi does not know, which it quotes."""
    while True:
        result = run(smi, f"--query-gpu={','.join(names)}", "--format=csv,noheader")
        unknown = [name for name in names if f'"{name}"' in result.stdout + result.stderr]
        if result.returncode == 0 or not unknown:
            break
        names.remove(unknown[0])
    lines = [line.split(", ") for line in output_of(result).splitlines() if line]
    if not lines or any(len(line) != len(names) for line in lines):
        raise CannotCheckError(f"{smi} lists no GPU that can be read: {result.stdout.strip()}")
    return [{name: line[column] for column, name in enumerate(names)} for line in lines]


def outline(report: str) -> list[tuple[str, str]]:
    """The lines of `nvidia-smi -q` as a path and a value: ("/GPU 0:1:0.0/PCI/Bus", "0x01")."""
    path: list[str] = []
    lines = []
    for indent, name, value in re.findall(r"^( *)(\S.*?)(?: +: ?(.*?))? *$", report, re.MULTILINE):
        path[len(indent) // 4 :] = [name]
        lines.append(("/" + "/".join(path), value))
    return lines


def under(lines: list[tuple[str, str]], heading: str) -> list[tuple[str, list[tuple[str, str]]]]:
    """For each line with that path: its value, and the lines beneath it."""
    sections: list[tuple[str, list[tuple[str, str]]]] = []
    for path, value in lines:
        if path == heading:
            sections.append((value, []))
        elif sections and path.startswith(heading + "/"):
            sections[-1][1].append((path[len(heading) :], value))
    return sections


def read_smi(smi: str, names: list[str]) -> dict[Row, dict[str, str]]:
    gpus = query_gpus(smi, names)
    report = outline(output_of(run(smi, "-q")))
    rows = {}
    for gpu in gpus:
        index = int(gpu["index"])
        lines = [line for _, part in under(report, f"/GPU {gpu['pci.bus_id']}") for line in part]
        rows[Row("gpus", index)] = {**dict(report), **dict(lines), **gpu}
        for _, part in under(lines, "/MIG Device"):
            rows[Row("instances", index, int(dict(part)["/Index"]))] = dict(part)
        for pid, part in under(lines, "/Processes/Process ID"):
            rows[Row("processes", index, int(pid))] = dict(part)
    return rows


def only_nvidia(frame: dict[str, Any]) -> dict[str, Any]:
    """nvidia-smi knows no other vendor's GPUs."""
    others = {gpu["index"] for gpu in frame["gpus"] if gpu["vendor"] not in ("nvidia", None)}
    frame["gpus"] = [gpu for gpu in frame["gpus"] if gpu["index"] not in others]
    frame["processes"] = [row for row in frame["processes"] if row["gpu"] not in others]
    return frame


def rows_of(frame: dict[str, Any]) -> dict[Row, dict[str, Any]]:
    rows = {Row("processes", row["gpu"], row["pid"]): row for row in frame["processes"]}
    for gpu in frame["gpus"]:
        rows[Row("gpus", gpu["index"])] = gpu
        for instance in gpu["instances"] or ():
            rows[Row("instances", gpu["index"], instance["index"])] = instance
    return rows


def their_value(field: Field, row: dict[str, str]) -> object:
    """None where this nvidia-smi has no such field."""
    for source in field.sources.split("|"):
        text = row.get(source, "")
        if text and not text.endswith("has been deprecated]"):
            refused = re.match(r"\[|N/A|Not |Insufficient|Unknown|GPU (is|requires)|ERR", text)
            return Missing(text.strip("[]")) if refused else field.parse(text)
    return None


def is_between(field: Field, ours: Any, readings: list[Any]) -> bool:  # noqa: ANN401
    if field.parse not in (number, size, rate):
        return ours in readings
    slack = max(field.slack, field.slack_share * max(readings))
    return bool(min(readings) - slack <= ours <= max(readings) + slack)


def judge(field: Field, row: dict[str, Any], readings: list[object]) -> Result:
    ours = row.get(field.key)
    if ours is None:
        ours = Missing(row["missing"].get(field.key, "absent"))
    elif field.parse is reasons:
        ours = sorted(set(ours) & set(THROTTLE_BITS.values()))
    answers = [value for value in readings if value is not None and not isinstance(value, Missing)]

    if None in readings:
        verdict = "not in nvidia-smi"
    elif row.get("memory_unified") and field.key.startswith("pcie_"):
        verdict = "not on PCIe"  # the driver gives placeholders
    elif isinstance(ours, Missing):
        verdict = "differs" if len(answers) == len(readings) else "unsupported"
    elif not answers:
        is_the_hosts = row.get("memory_unified") and field.parse is size
        verdict = "the host's memory" if is_the_hosts else "differs"
    elif field.slack == math.inf:
        verdict = "both answer"
    else:
        verdict = "agrees" if is_between(field, ours, answers) else "differs"
    return Result(verdict, ours, readings[0])


def compare(
    before: dict[Row, dict[str, str]], frame: dict[str, Any], after: dict[Row, dict[str, str]]
) -> dict[tuple[Row, str], Result]:
    """Leaves out what came or went between the two readings."""
    ours = rows_of(frame)
    results = {}
    lasting, invented = before.keys() & after.keys(), ours.keys() - before.keys() - after.keys()
    for row in sorted(lasting | invented):
        is_in_both = row in ours and row in before
        verdict = "agrees" if is_in_both else "differs"
        results[row, "listed"] = Result(verdict, row in ours, row in before)
        for field in TABLES[row.table] if is_in_both else ():
            readings = [their_value(field, reading[row]) for reading in (before, after)]
            results[row, field.key] = judge(field, ours[row], readings)
    return results


def check(ergtop: str, smi: str) -> tuple[dict[str, Any], dict[tuple[Row, str], Result]]:
    names = list(QUERIED)
    settled: dict[tuple[Row, str], Result] = {}
    after = read_smi(smi, names)
    for _ in range(ROUNDS):
        before = after
        frame = only_nvidia(json.loads(output_of(run(ergtop, "--json", "--fields", "all"))))
        after = read_smi(smi, names)
        results = {**compare(before, frame, after), **settled}
        settled = {item: result for item, result in results.items() if result.verdict != "differs"}
        if len(settled) == len(results):
            break
    return frame, results


def cpu_s(pid: int) -> float:
    """Reads the clock that clock_getcpuclockid(3) names."""
    return time.clock_gettime(~pid << 3 | 2) if sys.platform == "linux" else math.nan


def time_frames(ergtop: str) -> str:
    command = [ergtop, "--json", "--sample", "0", "--interval", "0.1", "--follow"]
    started_s = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        frames = itertools.islice(process.stdout or (), 1 + TIMED_FRAMES)
        arrivals = [(time.monotonic(), cpu_s(process.pid)) for _ in frames]
        process.kill()
    if len(arrivals) <= TIMED_FRAMES:
        raise CannotCheckError(f"{ergtop} ended after {len(arrivals)} frames")
    gap_ms, cpu_ms = ((arrivals[-1][i] - arrivals[0][i]) * 1000 / TIMED_FRAMES for i in (0, 1))
    return (
        f"The first frame took {(arrivals[0][0] - started_s) * 1000:.0f} ms. Later ones took "
        f"{cpu_ms:.1f} ms of CPU time each; asked for every 100 ms, they came every {gap_ms:.0f} ms"
    )


def show(key: str, value: object) -> str:
    if isinstance(value, Missing):
        return f"({value.reason})"
    if value is None:
        return ""
    if key in PRIVATE_KEYS:
        return "(not shown)"
    if isinstance(value, list):
        return ", ".join(value) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int) and key.endswith("_bytes"):
        return f"{value / MIB:.0f} MiB"
    return f"{value:g}" if isinstance(value, float) else str(value)


def table(results: dict[tuple[Row, str], Result]) -> list[str]:
    """A line for each field and verdict, with the values of the first row that has it."""
    groups: dict[tuple[str, str, str], list[Row]] = {}
    for (row, key), result in results.items():
        groups.setdefault((row.table, key, result.verdict), []).append(row)
    lines = ["| Field | Result | On | ergtop | nvidia-smi |", "|---|---|---|---|---|"]
    for (name, key, verdict), rows in sorted(groups.items(), key=lambda group: group[0][0]):
        _, ours, theirs = results[rows[0], key]
        cells = [
            f"{name} listed" if key == "listed" else f"`{name}.{key}`",
            "**differs**" if verdict == "differs" else verdict,
            f"{rows[0]}" + (f" and {len(rows) - 1} more" if len(rows) > 1 else ""),
            show(key, ours),
            show(key, theirs),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return lines


def summary(ergtop: str, frame: dict[str, Any], verdicts: Counter[str]) -> list[str]:
    cards = Counter(gpu["name"] or "unnamed GPU" for gpu in frame["gpus"])
    drivers = {gpu["driver_version"] or "unknown" for gpu in frame["gpus"]}
    return [
        f"### {', '.join(f'{count} x {name}' for name, count in cards.items()) or 'No GPU found'}",
        "",
        f"- Checked on {datetime.date.today()} with {output_of(run(ergtop, '--version')).strip()}",
        f"- Driver {', '.join(drivers) or 'unknown'}; {platform.system()} {platform.release()} on "
        f"{platform.machine()}; platform `{frame['host']['platform']}`",
        f"- {time_frames(ergtop)}",
        "- " + "; ".join(f"{verdict}: {count}" for verdict, count in verdicts.most_common()),
        *(f"- Notice: {notice['message']}" for notice in frame["notices"]),
        "",
    ]


def check_meter(library: str, seconds: float) -> bool:
    """In a process of its own, as it loads the driver."""
    script = str(Path(__file__).with_name("check_meter.py"))
    result = run(sys.executable, script, library, str(seconds))
    print("\n" + (result.stdout if result.returncode == 1 and result.stdout else output_of(result)))
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ergtop", default=str(Path(__file__).parents[1] / "build" / "ergtop"))
    parser.add_argument("--nvidia-smi", default="nvidia-smi")
    parser.add_argument("--library", default=str(Path(__file__).parents[1] / "build/libergtop.so"))
    parser.add_argument("--meter-s", type=float, default=5, help="the meter's window; 0 for none")
    options = parser.parse_args()
    # These could hide GPUs or processes from ergtop alone.
    for name in [name for name in os.environ if name.startswith("NVITOP_")]:
        del os.environ[name]
    os.environ["ERGTOP_CONFIG"] = "none"
    try:
        if not shutil.which(options.nvidia_smi):
            raise CannotCheckError(
                f"{options.nvidia_smi} was not found; this check needs an NVIDIA GPU and its driver"
            )
        frame, results = check(options.ergtop, options.nvidia_smi)
        verdicts = Counter(result.verdict for result in results.values())
        print(*summary(options.ergtop, frame, verdicts), *table(results), sep="\n")
        if options.meter_s > 0 and not check_meter(options.library, options.meter_s):
            return 1
    except CannotCheckError as error:
        print(f"check-gpu: {error}", file=sys.stderr)
        return 2
    return 1 if verdicts["differs"] else 0


if __name__ == "__main__":
    sys.exit(main())
