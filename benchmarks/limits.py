"""`python -m benchmarks.limits`: read a simulated input at each stated limit, in capped memory."""

import resource
import sys
import time
import zipfile
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl

import binormal_ml as bml

CAP = 8_000_000_000


def _lines(header: str, line: Callable[[int], str], count: int) -> Callable[[Path], None]:
    def write(path: Path) -> None:
        with path.open("w") as file:
            file.write(header + "\n")
            file.writelines(line(i) + "\n" for i in range(count))

    return write


def _workbook(path: Path) -> None:
    openpyxl.Workbook().save(empty := path.with_suffix(".xlsx"))

    def row(cells: Iterable[str]) -> bytes:
        return f"<row>{''.join(cells)}</row>".encode()

    with zipfile.ZipFile(empty) as old, zipfile.ZipFile(path, "w") as new:
        sheet = "xl/worksheets/sheet1.xml"
        for name in set(old.namelist()) - {sheet}:
            new.writestr(name, old.read(name))
        with new.open(sheet, "w") as part:
            names = ["case", "truth", "rating", *"ABCDEFG"]
            part.write(b"<worksheet><sheetData>")
            part.write(row(f'<c t="str"><v>{name}</v></c>' for name in names))
            for i in range(980_000):
                values = zip("ABCDEFGHIJ", (i, i % 2, *[i % 7] * 8), strict=True)
                part.write(row(f'<c r="{x}{i + 2}" s="0" t="n"><v>{v}</v></c>' for x, v in values))
            part.write(b"</sheetData></worksheet>")


INPUTS = {
    "20 million rows": _lines("truth,score", lambda i: f"{i % 2},{i / 7:.8f}", 19_999_999),
    "500 MB, 50 million fields": _lines(
        "case,truth,score,A,B", lambda i: f"P{i:012},{i % 2},{i / 7:.8f},{i:07},{i * 7}", 9_999_999
    ),
    "2,000 columns": _lines(
        "case,truth," + ",".join(f"T{k}" for k in range(1998)),
        lambda i: f"{i},{i % 2}," + ",".join(str((i * k // 7 + i) % 5) for k in range(1998)),
        25_000,
    ),
    "A sheet of 400 MB and 10 million cells": _workbook,
    "2 million lines of LABROC": _lines(
        "Title\nlarge", lambda i: "*" if i % 999_999 == 999_998 else f"{i / 7:.4f}", 1_999_998
    ),
    "100,000 readers": _lines(
        "reader,case,truth,rating", lambda i: f"{i // 10},{i % 10},{i % 2},{i % 7}", 1_000_000
    ),
    "100 million readers × cases": _lines(
        "reader,case,truth,rating",
        lambda i: f"{i // 1000 % 1000},{i % 100_000},{i % 2},{i % 7}",
        1_000_000,
    ),
}


def _read(path: Path, combine: bool) -> tuple[float, float]:
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    start = time.perf_counter()
    study = bml.read(path)
    study.describe()
    if combine:
        study.readings()
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def main() -> None:
    """Arguments choose inputs by any part of their names."""
    print("| Input | MB | Seconds | Peak GB |\n|---|---|---|---|")
    for name, write in INPUTS.items():
        if not any(word in name for word in sys.argv[1:] or [""]):
            continue
        with TemporaryDirectory() as folder, ProcessPoolExecutor(1) as fresh:
            write(path := Path(folder, "simulated"))
            seconds, peak = fresh.submit(_read, path, "readers" in name).result()
            print(
                f"| {name} | {path.stat().st_size / 1e6:.0f} | {seconds:.0f} | {peak:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
