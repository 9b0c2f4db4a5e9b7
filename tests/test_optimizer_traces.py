"""Our choices on the traces of Zeus's paper, against those computed apart from ergtop."""

import csv

import pytest
from harness.program import ROOT
from harness.python import PACKAGES

SETUP = """
import csv, sys
from pathlib import Path
from ergtop.zeus.optimizer import power_limit as zeus
import zeus_traces

folder = Path(sys.argv[1])

def choices(points, gpus=1):
    measured = [zeus.PowerLimitMeasurement(*point) for point in points]
    selectors = dict(energy=zeus.Energy(), time=zeus.Time(), cost=zeus.ZeusCost(0.5, gpus),
                     slow=zeus.MaxSlowdownConstraint(1.1))
    return {name: selector.select(measured) for name, selector in selectors.items()}
"""


@pytest.fixture
def traces(outside_data):
    return outside_data("zeus")


@pytest.fixture
def on_traces(python, traces):
    env = {"PYTHONPATH": f"{PACKAGES}:{ROOT / 'scripts'}:{ROOT / 'bench'}"}
    return lambda code: python(SETUP + code, traces, env=env)


def expected(traces, name, count):
    rows = list(csv.DictReader((traces / f"expected_{name}.csv").read_text().splitlines()))
    assert len(rows) == count
    return rows


def test_the_limit_for_each_workload_and_goal(on_traces, traces):
    found = on_traces("""
loaded = {f"{gpu} {name}": zeus_traces.load(folder, gpu, name)
          for gpu in zeus_traces.GPUS for name in zeus_traces.WORKLOADS}
show({name: choices(trace.epoch[trace.default_size]) for name, trace in loaded.items()})
""")
    for row in expected(traces, "power_limit", 48):
        assert found[f"{row['gpu']} {row['workload']}"][row["selector"]] == int(row["pick_w"]), row


def test_the_limit_for_each_log_and_goal(on_traces, traces):
    found = on_traces("""
def of_log(path):
    header, *rows = csv.reader(path.read_text().splitlines())
    points = [(int(row[1].split("_")[-1]), sum(map(float, row[3:])), float(row[2])) for row in rows]
    return choices(points, len(header) - 3)

show({path.name: of_log(path) for path in (folder / "logs").iterdir()})
""")
    for row in expected(traces, "logs", 32):
        assert found[row["file"]][row["selector"]] == int(row["pick_w"]), row


def test_the_batch_size_and_limit_together(on_traces, traces):
    found = on_traces("""
show({f"{gpu} {name}": zeus_traces.savings(zeus_traces.load(folder, gpu, name))
      for gpu in zeus_traces.GPUS for name in zeus_traces.WORKLOADS})
""")
    for row in expected(traces, "joint", 12):
        ours = found[f"{row.pop('gpu')} {row.pop('workload')}"]
        del row["b0"]
        assert ours == pytest.approx({key: float(value) for key, value in row.items()}, abs=0.051)


def test_the_script_gives_the_papers_savings(python, traces):
    lines = python.run(ROOT / "scripts/zeus_traces.py", traces).stdout.splitlines()[3:]
    saved = sorted(line.split()[3] for line in lines)
    assert (len(saved), saved[0], saved[-1]) == (6, "23.8%", "74.7%")


def test_the_default_search_is_within_a_percent_with_fewer_limits(on_traces):
    assert on_traces("""
import tune
show(tune.compare_limits({f"{gpu} {name}": zeus_traces.load(folder, gpu, name)
                          for gpu in zeus_traces.GPUS for name in zeus_traces.WORKLOADS}))
""")
