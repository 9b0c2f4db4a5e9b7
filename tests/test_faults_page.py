"""docs/faults.md names real tests, and the injection tests know all of the driver's errors."""

import re

from harness import calls
from harness.program import BUILD, ROOT
from harness.standin import Error


def exists(file, test):
    paths = [*ROOT.glob(f"tests/**/test_{file}.py"), *ROOT.glob(f"tests/unit/test_{file}.c")]
    pattern = rf"^def test_{test}\(|cmocka_unit_test\w*\({test}\b"
    return any(re.search(pattern, path.read_text(), re.M) for path in paths)


def test_each_row_names_tests_that_exist():
    table = (ROOT / "docs/faults.md").read_text().split("\n## ")[0]
    rows = re.findall(r"^\| (?!When |\*\*).*\|(.*)\|$", table, re.M)
    assert len(rows) >= 38
    for row in rows:
        named = [re.fullmatch(r" ?`(\w+): (\w+)` ?", one) for one in row.split(",")]
        assert all(found and exists(*found.groups()) for found in named), row


def test_every_error_and_every_call_is_known():
    [folder] = re.findall(
        r"^NVML_INCLUDE_DIR\b.*?=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M
    )
    header = (ROOT / folder / "nvml.h").read_text()
    codes = {
        name: int(code) for name, code in re.findall(r"^ +NVML_ERROR_(\w+) += (\d+)", header, re.M)
    }
    assert codes == {error.name: error.value for error in Error if error != Error.UNLISTED}
    table = (ROOT / "src/sources/nvml/library.h").read_text()
    assert len(calls.CALLS) == table.count("    FUNCTION(")
