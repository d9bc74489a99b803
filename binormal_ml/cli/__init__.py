"""The command line: options, messages and exit codes. Nothing heavy loads until a command runs."""

import gc

from binormal_ml.cli.commands import commands


def main() -> None:
    # Imports make a million objects that live until exit. Searching them for garbage, on the way
    # and again at the end, would take a fifth of a short run.
    gc.set_threshold(1_000_000)
    try:
        commands(prog_name="binormal-ml")
    finally:
        gc.freeze()
