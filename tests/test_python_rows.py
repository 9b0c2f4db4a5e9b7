"""python/ergtop/_rows.py follows from the metric table."""

from harness.program import ROOT
from test_docs import metric_tables

PATH = ROOT / "python/ergtop/_rows.py"
OPENING = '''\
"""The typed attributes of a frame and its rows. docs/metrics.md says what each means.

Generated from src/core/metric_table.h by `make renew`.
"""

from __future__ import annotations

from ._record import Record
'''
TYPES = {
    "INTEGER": "int",
    "REAL": "float",
    "BOOL": "bool",
    "TIME": "str",
    "TEXT": "str",
    "WORDS": "list[str]",
    "NUMBERS": "list[int | None]",
}
# For each table: its class, the keys that its repr shows, and those that are never missing.
CLASSES = {
    "host": ("Host", "name cpu_percent memory_percent", ""),
    "cpus": ("Cpu", "package power_w", "package"),
    "instances": ("Instance", "gpu index name", "gpu index"),
    "xids": ("Xid", "gpu code count", "gpu code count"),
    "rails": ("Rail", "gpu name power_w", "gpu name"),
    "gpus": ("Gpu", "index name util_percent memory_used_bytes power_w", "index state"),
    "processes": ("Process", "gpu pid user name gpu_memory_bytes", "gpu"),
    "tree": ("Node", "pid ppid name", "pid"),
    "totals": ("Total", "by key gpu_energy_j", "by"),
    "notices": ("Notice", "source status message", "source status message"),
    "frame": ("Frame", "time host gpus processes notices", "time simulated elapsed_s"),
}


def module():
    tables = {table.name: table for table in metric_tables()}
    assert tables.keys() == CLASSES.keys()

    def shaped(shape):
        return {name: CLASSES[name][0] for name, table in tables.items() if table.shape == shape}

    inside = {"gpus": shaped("NESTED"), "frame": shaped("LIST")}
    lines = [OPENING]
    for name, (kind, headline, certain) in CLASSES.items():
        lines += ["", f"class {kind}(Record):", f'    """A row of the table `{name}`."""', ""]
        lines += ["    schema: int", "    host: Host"] * (name == "frame")
        for metric in tables[name].metrics:
            none = " | None" * (metric.key not in certain.split())
            lines.append(f"    {metric.key}: {TYPES[metric.type]}{none}")
        lines += [f"    {key}: list[{row}]" for key, row in inside.get(name, {}).items()]
        lines += [f"    _headline = {tuple(headline.split())}".replace("'", '"'), ""]
    for constant, holder in (("TABLES", "frame"), ("NESTED_TABLES", "gpus")):
        lines += ["", f"{constant}: dict[str, type[Record]] = {{"]
        lines += [*(f'    "{key}": {row},' for key, row in inside[holder].items()), "}"]
    return "\n".join(lines) + "\n"


def test_the_typed_attributes_are_those_of_the_metric_table():
    assert PATH.read_text() == module(), "run `make renew`"
