"""The programs timed beside ours. One that is not installed gives None."""

import runpy
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from benchmarks.timing import best_time

_CLM = """
d$rating <- ordered(d$rating)
job <- function() for (i in 1:20) vcov(ordinal::clm(rating ~ truth, scale = ~truth, weights = n,
                                                     data = d, link = "probit"))
"""
_PROC = """
curve <- function(x) pROC::roc(d$truth, x, levels = c(0, 1), direction = "<")
job <- function() pROC::roc.test(curve(d$first), curve(d$second), method = "delong")
"""


class Adapter:
    """Programs that no registry has, reached through a Python file kept outside the project."""

    def __init__(self, path: Path | None) -> None:
        self._functions = {} if path is None else runpy.run_path(str(path))

    def time(self, name: str, *data: Any) -> Any:
        return self._functions[name](*data) if name in self._functions else None


def time_in_r(package: str, job: str, frame: pd.DataFrame) -> float | None:
    if not (rscript := shutil.which("Rscript")):
        return None
    script = f"""
    if (!requireNamespace("{package}", quietly = TRUE)) quit()
    d <- read.csv("data.csv")
    {job}
    cat(min(replicate(4, system.time(job())[["elapsed"]])))
    """
    with TemporaryDirectory() as folder:
        frame.to_csv(Path(folder, "data.csv"), index=False)
        Path(folder, "job.R").write_text(script)
        printed = subprocess.check_output([rscript, "job.R"], cwd=folder, text=True)
    return float(printed) if printed else None


def ordinal_clm(negative: list[int], positive: list[int]) -> float | None:
    rows = [(g, k, n) for g, row in enumerate((negative, positive)) for k, n in enumerate(row)]
    seconds = time_in_r("ordinal", _CLM, pd.DataFrame(rows, columns=["truth", "rating", "n"]))
    return seconds and seconds / 20


def proc_delong(truth: Any, first: Any, second: Any) -> float | None:
    frame = pd.DataFrame({"truth": truth.astype(int), "first": first, "second": second})
    return time_in_r("pROC", _PROC, frame)


def sklearn_area(truth: Any, score: Any) -> float | None:
    if not find_spec("sklearn"):
        return None
    from sklearn.metrics import roc_auc_score

    return best_time(lambda: roc_auc_score(truth, score))
