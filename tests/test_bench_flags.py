"""`make bench` hands its ARGS to every benchmark."""

import re

from harness.program import ROOT


def test_every_benchmark_has_a_quick_form():
    rules = "".join(path.read_text() for path in (ROOT / "Makefile", *ROOT.glob("make/*.mk")))
    scripts = re.findall(r"(bench/\w+\.py) .*\$\(ARGS\)", rules)
    assert len(scripts) > 5
    defined_and_read = re.compile(r'\("--quick", action="store_true".*\.quick\b', re.S)
    assert [one for one in scripts if not defined_and_read.search((ROOT / one).read_text())] == []
