"""Prints the totals of JUnit reports in one line. A missing report counts as a failure."""

import sys
from collections import Counter
from pathlib import Path
from typing import Iterator
from xml.etree import ElementTree


def outcomes(report: Path) -> Iterator[str]:
    if not report.exists():
        yield "failed"
        return
    for case in ElementTree.parse(report).iter("testcase"):
        marks = {child.tag for child in case}
        if marks & {"failure", "error"}:
            yield "failed"
        else:
            yield "skipped" if "skipped" in marks else "passed"


if __name__ == "__main__":
    totals = Counter(outcome for name in sys.argv[1:] for outcome in outcomes(Path(name)))
    print(", ".join(f"{totals[name]} {name}" for name in ("passed", "failed", "skipped")))
    sys.exit(1 if totals["failed"] else 0)
