"""The docs agree with the program."""

import re
from collections import namedtuple

from harness.program import ROOT

Metric = namedtuple("Metric", "key heading type unit cadence series help")
Table = namedtuple("Table", "name shape prefix help metrics")

TYPES = {
    "INTEGER": "integer",
    "REAL": "number",
    "BOOL": "boolean",
    "TIME": "time",
    "TEXT": "text",
    "WORDS": "list of words",
    "NUMBERS": "list of integers",
}

INTRODUCTION = """\
# Metrics

<!-- Generated from src/core/metric_table.h by `make renew`. -->

Every key of the JSON and CSV output, `--fields` and the C and Python APIs. A key ends in its unit.
Times are UTC in ISO 8601, to the millisecond. Any value can be missing, and then
[says why](usage.md#missing-values).

- Keys marked † need a slow driver call, and come only when `--fields` names them.
- *Column* is the heading in `ergtop -1 --fields`.
- *Prometheus* is the key's metric or label in [`/metrics`](prometheus.md). A label with no metric
  named is on all of its table's metrics.
"""


def metric_tables():
    source = (ROOT / "src/core/metric_table.h").read_text()
    word, text = r"\s*([\w()]+)\s*", r'\s*"(.*?)"\s*'
    row = re.compile(rf"ROW\(\w+,{text},{text},{(word + ',') * 4}{text}\)(?: \\)?$", re.M)
    blocks = dict(re.findall(r"#define (ERG_\w+_METRICS)\(ROW\)(.*?)\n\n", source, re.S))
    tables = [
        Table(name, *rest, [Metric(*values) for values in row.findall(blocks[block])])
        for name, block, *rest in re.findall(
            rf"TABLE\(\w+,{text},{word},{word},{text},{text}\)(?: \\)?$", source, re.M
        )
    ]
    assert sum(len(table.metrics) for table in tables) == source.count("    ROW(")
    return tables


def gpu_constants():
    """The keys that are read once."""
    [gpus] = (table for table in metric_tables() if table.name == "gpus")
    return {metric.key for metric in gpus.metrics if metric.cadence == "ONCE"}


def of_kind(table, *kinds):
    """Each such metric, with its kind and the name in its row."""
    parts = ((metric, *re.findall(r"\w+", metric.series), "") for metric in table.metrics)
    return [(metric, kind, name) for metric, kind, name, *_ in parts if kind in kinds]


def families(table):
    """Each metric that has a family, with its kind, the name in its row and the family's."""
    return [
        (metric, kind, name, f"ergtop_{table.prefix}{name}" + "_total" * (kind == "COUNTER"))
        for metric, kind, name in of_kind(table, "GAUGE", "COUNTER", "STATE")
    ]


def prometheus_cells(table):
    cells = {metric: f"label `{name}`" for metric, _, name in of_kind(table, "LABEL")}
    for metric, _, name in of_kind(table, "INFO"):
        cells[metric] = f"`ergtop_{table.prefix}info{{{name}}}`"
    for metric, kind, name, family in families(table):
        cells[metric] = f"`{family}{{{name}}}`" if kind == "STATE" else f"`{family}`"
    return cells


def metrics_page():
    lines = [INTRODUCTION]
    for table in metric_tables():
        series = prometheus_cells(table)
        headings = ["Key", "Type", "Column", "Meaning"] + ["Prometheus"] * bool(series)
        lines += [f"## {table.name}", "", table.help, ""]
        lines += [f"| {' | '.join(headings)} |", "|---" * len(headings) + "|"]
        for metric in table.metrics:
            key = f"`{metric.key}`" + " †" * (metric.cadence == "NAMED")
            cells = [key, TYPES[metric.type], metric.heading, metric.help, series.get(metric, "")]
            lines.append(f"| {' | '.join(cells[: len(headings)])} |")
        lines.append("")
    return "\n".join(lines)


def flags_in_help(ergtop, *command):
    """Each spelling, and the values that it takes."""
    text = ergtop.run(*command, "--help").stdout
    lines = re.findall(r"^  (-\S+(?: -\S+)*)((?: \S+)*)", text, re.M)
    return {name: values.strip() for names, values in lines for name in names.split(", ")}


def variables_in_source():
    """The names of our own, nvitop's and CUDA's variables, wherever the source spells one."""
    pattern = r'"((?:ERGTOP|NVITOP|CUDA|HIP|ROCR|ZE)_[A-Z_]+|[A-Z_]*COLOR[A-Z_]*)"'
    sources = (path.read_text() for path in ROOT.glob("src/**/*.c"))
    return {name for source in sources for name in re.findall(pattern, source)}


def test_the_metrics_page_is_current():
    assert (ROOT / "docs/metrics.md").read_text() == metrics_page(), (
        "docs/metrics.md is behind src/core/metric_table.h: run `make renew`"
    )


def test_usage_mentions_every_flag_and_variable(ergtop):
    usage = (ROOT / "docs/usage.md").read_text()
    flags = flags_in_help(ergtop)
    assert {"--json", "-ov", "--no-unicode"} <= flags.keys()
    names = [*flags, *variables_in_source()]
    assert [name for name in names if not re.search(rf"`{name}[` =]", usage)] == []
