"""The results of the races, for people and for programs."""

import contextlib
import importlib.metadata
import os
import platform
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._native import VERSION
from .._text import aligned, printable
from .race import OURS, Result


def processor() -> str:
    with contextlib.suppress(OSError):
        if named := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return named[1]
    return platform.processor() or platform.machine()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@dataclass(frozen=True)
class Report:
    heading: str
    #: "images" or "records".
    unit: str
    count: int
    settings: dict[str, Any]
    results: list[Result]
    #: What to install for each peer that did not race.
    missing: dict[str, list[str]]
    #: Those of the peers that did.
    modules: set[str]

    @property
    def finishers(self) -> list[Result]:
        """By work, with fastrec first and then the fastest peer."""
        works = [result.work for result in self.results]
        finished = (result for result in self.results if result.failure is None)
        return sorted(
            finished, key=lambda it: (works.index(it.work), it.contender != OURS, -it.rate)
        )

    def as_json(self) -> dict[str, Any]:
        rows = [
            {
                "work": result.work,
                "contender": result.contender,
                "per_second": result.rate,
                "range": [min(result.rates), max(result.rates)],
                "ratio": result.ratio,
                "psnr": result.psnr,
            }
            for result in self.finishers
        ]
        failed = (result for result in self.results if result.failure)
        return {
            "count": self.count,
            "images_per_second": {
                it.work: it.rate for it in self.finishers if it.contender == OURS
            },
            "machine": {
                "processor": processor(),
                "cores": usable_cores(),
                "system": platform.platform(),
            },
            "versions": versions(self.modules),
            "settings": self.settings,
            "rows": rows,
            "missing": [{"contender": name, "install": it} for name, it in self.missing.items()],
            "failed": [
                {"work": it.work, "contender": it.contender, "cause": it.failure} for it in failed
            ],
        }

    def as_rates(self) -> str:
        """The form for a run in which fastrec was alone."""
        rows = (f"  {it.work:<12}{it.rate:>10,.0f} {self.unit}/s" for it in self.finishers)
        return "\n".join([self.heading, *rows])

    def as_table(self) -> str:
        table = [["work", "contender", f"{self.unit}/s", "range", "ratio", "PSNR"]]
        table += [
            [
                it.work,
                printable(it.contender),
                f"{it.rate:,.0f}",
                f"{min(it.rates):,.0f}-{max(it.rates):,.0f}",
                "" if it.contender == OURS else f"{it.ratio:.2f}x",
                "" if it.psnr is None else f"{it.psnr:.1f} dB",
            ]
            for it in self.finishers
        ]
        has_psnr = any(it.psnr is not None for it in self.finishers)
        if not has_psnr:
            table = [row[:-1] for row in table]
        lines = [self.heading, "", *aligned(table, "<<>>>>")]
        lines += ["", "The ratio is fastrec's rate over the contender's."]
        if has_psnr:
            lines.append("PSNR is against Pillow's full decoding and bilinear resizing.")
        for name, packages in self.missing.items():
            lines.append(f"Not installed: {name} (pip install {' '.join(packages)})")
        for it in filter(lambda result: result.failure, self.results):
            lines.append(printable(f"Failed at {it.work}: {it.contender} ({it.failure})"))
        return "\n".join(lines)


def versions(modules: Iterable[str]) -> dict[str, str]:
    """Under the names that the modules were installed by."""
    providers = importlib.metadata.packages_distributions()
    found = {OURS: VERSION, "python": platform.python_version()}
    for module in ("numpy", *sorted(modules)):
        # All of NVIDIA's packages provide `nvidia`.
        top, _, part = module.partition(".")
        packages = (package for package in providers.get(top, []) if part in package)
        found |= {package: importlib.metadata.version(package) for package in packages}
    return found
