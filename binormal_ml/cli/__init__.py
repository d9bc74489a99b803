"""The command line: options, messages and exit codes. Nothing heavy loads until a command runs."""

import gc
import os
import sys

from binormal_ml.cli import terminal
from binormal_ml.cli.commands import commands


def main() -> None:
    # Imports make a million objects that live until exit. Searching them for garbage, on the way
    # and again at the end, would take a fifth of a short run.
    gc.set_threshold(1_000_000)
    # People set this to debug their own code. Ours runs only when compiled.
    os.environ.pop("NUMBA_DISABLE_JIT", None)
    # pandas and statsmodels load these if they are installed, though no command has a use for them.
    sys.modules.update(dict.fromkeys({"pyarrow", "polars"} - {*sys.modules}))  # type: ignore[arg-type]
    try:
        with terminal.owning_the_process():
            commands(prog_name="binormal-ml")
    finally:
        gc.freeze()
