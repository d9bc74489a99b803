"""Reading files, and whole commands from start to exit."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import binormal_ml as bml
from benchmarks.library import ROOT, Setting, simulated_scores
from benchmarks.timing import Row, best_time


def _million_rows() -> dict[str, pd.DataFrame]:
    truth, first, second = simulated_scores(10**6)
    wide = pd.DataFrame({"case": np.arange(10**6), "truth": truth * 1, "A": first, "B": second})
    reader, modality, case = np.indices((10, 2, 50_000)).reshape(3, -1)
    rating = np.digitize(first, [-0.5, 0.3, 1, 2]) + 1
    long = {"reader": reader, "modality": modality, "case": case, "truth": case % 2}
    return {
        "long": pd.DataFrame(long | {"rating": rating}),
        "wide": wide.round(6),
        "wide, with text ids": wide.round(6).assign(case=[f"P{i}" for i in range(10**6)]),
        "wide, with zero-padded ids": wide.round(6).assign(case=[f"{i:07d}" for i in range(10**6)]),
        "wide, with 17 digits": wide,
        "wide, with a site and an age": wide.round(6).assign(
            site=np.take(["east", "west"], modality), age=20 + case % 70
        ),
        "truth and a one-digit rating": pd.DataFrame({"truth": truth * 1, "rating": rating}),
    }


def reading(setting: Setting) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "simulated.csv")
        for name, frame in _million_rows().items():
            frame.to_csv(path, index=False)
            ours, theirs = (best_time(partial(read, path)) for read in (bml.read, pd.read_csv))
            yield Row(f"`read`, a million rows: {name}", ours, "`pandas.read_csv`", theirs)


def _run(arguments: str, folder: Path) -> None:
    subprocess.run(
        [sys.executable, "-m", "binormal_ml", *arguments.format(folder).split()],
        cwd=ROOT / "examples",
        env=os.environ | {"NUMBA_CACHE_DIR": str(folder)},
        capture_output=True,
        check=True,
    )


def commands(setting: Setting) -> Iterator[Row]:
    with TemporaryDirectory() as name:
        _million_rows()["wide"].to_csv(Path(name, "million.csv"), index=False)
        for arguments in (
            "--help",
            "fit counts.csv",
            "compare paired.csv",
            "oop paired.csv",
            "empirical appendicitis.csv",
            "mrmc simulated_readers.csv --model proper",
            "compare paired.csv --bootstrap 2000",
            "compare paired.csv --report {}/report.html",
            "compare {}/million.csv",
            "empirical {}/million.csv",
        ):
            seconds = best_time(partial(_run, arguments, Path(name)))
            yield Row(f"`binormal-ml {arguments.replace('{}/', '')}`", seconds)
