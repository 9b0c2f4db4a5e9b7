"""`make renew`: writes afresh what follows from src/core/metric_table.h.

In tests/surface it only adds lines, so a key that was removed or changed still fails its test.
"""

import test_docs
import test_python_rows
import test_surface
from harness.program import ROOT


def write(path, text):
    if path.read_text() != text:
        path.write_text(text)
        print(f"Renewed {path.relative_to(ROOT)}")


def main():
    write(ROOT / "docs/metrics.md", test_docs.metrics_page())
    write(test_python_rows.PATH, test_python_rows.module())
    for name, lines in test_surface.of_the_metric_table().items():
        path = ROOT / "tests/surface" / name
        added = sorted(lines - test_surface.pinned(name))
        write(path, path.read_text() + "".join(f"{line}\n" for line in added))


if __name__ == "__main__":
    main()
