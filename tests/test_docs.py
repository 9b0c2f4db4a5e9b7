"""The docs agree with the program. Run this file as a script to write docs/metrics.md afresh."""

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

<!-- Generated from src/core/metric_table.h by `.venv/bin/python tests/test_docs.py`. -->

Every key of the JSON and CSV output, `--fields` and the C API. The end of a key is its unit. A time
is UTC in ISO 8601, to the millisecond. Any value can be missing, and then
[says why](usage.md#missing-values). Sets of words may grow.

Keys marked † need a slow driver call, and come only when `--fields` names them. *Column* is the
heading in `ergtop -1 --fields`.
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


def metrics_page():
    lines = [INTRODUCTION]
    for table in metric_tables():
        lines += [f"## {table.name}", "", table.help, ""]
        lines += ["| Key | Type | Column | Meaning |", "|---|---|---|---|"]
        for metric in table.metrics:
            key = f"`{metric.key}`" + " †" * (metric.cadence == "NAMED")
            lines.append(f"| {key} | {TYPES[metric.type]} | {metric.heading} | {metric.help} |")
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
        "docs/metrics.md is behind src/core/metric_table.h: run .venv/bin/python tests/test_docs.py"
    )


def test_usage_mentions_every_flag_and_variable(ergtop):
    usage = (ROOT / "docs/usage.md").read_text()
    flags = flags_in_help(ergtop)
    assert {"--json", "-ov", "--no-unicode"} <= flags.keys()
    names = [*flags, *variables_in_source()]
    assert [name for name in names if not re.search(rf"`{name}[` =]", usage)] == []


def test_usage_mentions_no_other_flag(ergtop):
    mentioned = set(re.findall(r"^\| `(--[\w-]+)", (ROOT / "docs/usage.md").read_text(), re.M))
    assert mentioned and mentioned <= flags_in_help(ergtop).keys()


def without_code(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", without_code(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_between_docs_resolve():
    links = [
        (page, target)
        for pattern in ("*.md", "docs/**/*.md", "tests/**/*.md")
        for page in ROOT.glob(pattern)
        for target in re.findall(r"\]\(([^)\s]+)\)", without_code(page))
        if "://" not in target
    ]
    assert links
    for page, target in links:
        path, _, anchor = target.partition("#")
        found = page.parent / path if path else page
        assert found.exists(), f"{page.name} links to {target}"
        assert not anchor or anchor in anchors(found), f"{page.name} links to {target}"


if __name__ == "__main__":
    (ROOT / "docs/metrics.md").write_text(metrics_page())

    import test_serve_metrics  # which imports this file

    test_serve_metrics.PAGE.write_text(test_serve_metrics.page())
