"""What users build on is listed in tests/surface/. A line may be added, but never changed."""

import csv
import io
import re
import subprocess

from harness import cards
from harness.powercap import Powercap
from harness.program import BUILD, ROOT, strict_json
from test_docs import TYPES, families, flags_in_help, metric_tables, of_kind, variables_in_source


def pinned(name):
    lines = (ROOT / "tests/surface" / name).read_text().splitlines()
    return {line for line in lines if not line.startswith("#")}


def check(name, found):
    found = set(found)
    gone, new = sorted(pinned(name) - found), sorted(found - pinned(name))
    assert not gone, "users rely on these, which were removed or changed:\n" + "\n".join(gone)
    assert not new, f"to promise these for good, add to tests/surface/{name}:\n" + "\n".join(new)


def test_flags(ergtop):
    """The names of values are free to change; their number is not."""
    flags = flags_in_help(ergtop).items()
    check(
        "flags.txt", (f"{name} {re.sub('[A-Z]+', 'X', values)}".strip() for name, values in flags)
    )


def test_the_doctors_flags_and_keys(ergtop):
    flags = re.findall(
        r"(?:^  |, )(-[\w-]+)( [A-Z]+)?", ergtop.run("doctor", "--help").stdout, re.M
    )
    report = strict_json(ergtop.run("doctor", "--json", "--demo").stdout)
    rows = [("", report), *(("findings.", row) for row in report["findings"])]
    check(
        "doctor.txt",
        [
            *(name + " X" * bool(value) for name, value in flags),
            *(f"{prefix}{key}: {type(value).__name__}"
              for prefix, row in rows for key, value in row.items()),
        ],
    )  # fmt: skip


def test_the_flags_of_select(ergtop):
    flags = flags_in_help(ergtop, "select").items()
    check(
        "select.txt", (f"{name} {re.sub('[A-Z]+', 'X', values)}".strip() for name, values in flags)
    )
    page = (ROOT / "docs/select.md").read_text() + (ROOT / "docs/usage.md").read_text()
    assert [name for name, _ in flags if not re.search(rf"`{name}[` ]", page)] == []


def test_variables():
    check("variables.txt", variables_in_source())


def of_the_metric_table():
    """For each file, the lines that follow from the table alone."""
    json, columns, series = set(), set(), set()
    for table in metric_tables():
        for metric in table.metrics:
            is_slow = metric.cadence == "NAMED"
            json.add(f"{table.name}.{metric.key}: {TYPES[metric.type]}" + ", on request" * is_slow)
            if not is_slow and metric.key != "simulated":  # a column only under --demo
                columns.add(f"{table.name}: {metric.key}")
        for _, kind, name in of_kind(table, "LABEL", "INFO"):
            series.add(f"{table.name}: {kind.lower()} {name}")
        series |= {f"{family}: {kind.lower()}" for _, kind, _, family in families(table)}
    return {"json.txt": json, "csv.txt": columns, "prometheus.txt": series}


def test_json_keys_and_types():
    check("json.txt", of_the_metric_table()["json.txt"])


def rows_by_table(frame):
    """Takes a frame apart, which checks its shape."""
    assert frame.pop("schema") == 1
    tables = {name: frame.pop(name) for name in ("cpus", "gpus", "processes", "totals", "notices")}
    tables["tree"] = frame.pop("tree", [])
    for nested in ("instances", "xids"):
        tables[nested] = [row for gpu in tables["gpus"] for row in gpu.pop(nested)]
    tables["rails"] = [row for gpu in tables["gpus"] for row in gpu.pop("rails", [])]
    return tables | {"host": [frame.pop("host")], "frame": [frame]}


IS_A = {
    "integer": lambda value: type(value) is int,
    "number": lambda value: type(value) is float,
    "boolean": lambda value: type(value) is bool,
    "time": lambda value: re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", value),
    "text": lambda value: type(value) is str,
    "list of words": lambda value: type(value) is list and all(type(x) is str for x in value),
    "list of integers": lambda value: all(x is None or type(x) is int for x in value),
}


def test_the_output_has_those_keys_and_types(ergtop, machine, children, tmp_path):
    Powercap(tmp_path).zone("0", "package-0")
    machine.add(cards.distinct()).add_process(children.sleeping(), sm_percent=5)
    machine.add(cards.h100_mig())
    machine.lose(machine.add(cards.h100()))
    machine.raise_xid(0, 31, queued=True)
    promised = dict(line.split(": ") for line in pinned("json.txt"))
    for fields in ("default", "all"):
        stream = ergtop.follow("--fields", fields, "--sysfs", tmp_path)
        frame = stream.until(lambda frame: frame["gpus"][0]["xids"])
        found = set()
        for table, rows in rows_by_table(frame).items():
            for row in rows:
                missing = {} if table == "notices" else row.pop("missing")
                assert all(row[key] is None and why != "unread" for key, why in missing.items())
                for key, value in row.items():
                    found.add(f"{table}.{key}")
                    kind = promised[f"{table}.{key}"].removesuffix(", on request")
                    assert value is None or IS_A[kind](value), f"{table}.{key} is {value!r}"
        expected = {k for k, v in promised.items() if fields == "all" or "request" not in v}
        # Only a Jetson has rails, and test_vendors_jetson.py looks at their keys.
        assert found == {key for key in expected if not key.startswith("rails.")}


def test_csv_headers(ergtop):
    found = []
    for table in metric_tables():
        text = ergtop.run("--csv", "--table", table.name, "--sample", 0).stdout
        header = next(csv.reader(io.StringIO(text)))
        assert header[0] == "time" and len(set(header)) == len(header)
        found += [f"{table.name}: {key}" for key in header]
    check("csv.txt", found)


def test_what_a_stream_says_of_its_server(serve):
    server = serve("--demo").events().next()["server"]
    check("stream.txt", (f"server.{key}: {type(value).__name__}" for key, value in server.items()))


def test_c_declarations():
    """Without the names of parameters, which are free to change."""
    header = re.sub(r"/\*.*?\*/", "", (ROOT / "include/ergtop.h").read_text(), flags=re.S)
    header = " ".join(re.sub(r"^#.*", "", header, flags=re.M).split())
    functions = re.findall(r"ERG_API ([^;]*;)", header)
    check(
        "c-declarations.txt",
        [
            *(re.sub(r"(?<=[ *])\w+(?=[,)])", "", f).replace(" ,", ",").replace(" )", ")")
              for f in functions),
            *re.findall(r"typedef struct [^;]*;", header),
            *(f"{name}: {item.strip()}"
              for body, name in re.findall(r"typedef enum \{(.*?)\} (\w+);", header)
              for item in body.split(",")),
        ],
    )  # fmt: skip


def names_in_table(file, pattern):
    return re.findall(pattern, (ROOT / "src" / file).read_text(), re.M)


def test_c_options():
    rule = r'^    \[\w+\] = \{(?:\.name = )?"([\w-]+)"'
    tables = {
        "monitor": ("monitor/options.c", r'\{"([\w-]+)", \w+, set_'),
        "meter": ("energy/options.c", r'^    \{"([\w-]+)",'),
        "select": ("api/select_options.c", r'^    (?:\[\w+\] = )?"([\w-]+)",$'),
        "optimizer": ("api/optimizer.c", rule),
        "batch": ("api/batch.c", rule),
    }
    check(
        "c-options.txt", (f"{of} {name}" for of in tables for name in names_in_table(*tables[of]))
    )


def test_c_keys_beside_those_of_frames():
    tables = {
        "result": ("energy/result.c", r'\{"(\w+)", (?:true|false),'),
        "reading": ("energy/gauge.c", r'^    \{"(\w+)",'),
        "hold": ("tune/hold.c", r'\{"(\w+)", '),
    }
    check("c-keys.txt", (f"{of} {key}" for of in tables for key in names_in_table(*tables[of])))


def test_c_symbols():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", BUILD / "libergtop.so"])
    symbols = {line.split()[-1] for line in listing.decode().splitlines()}
    check("c-symbols.txt", (name for name in symbols if not name.startswith("__")))
