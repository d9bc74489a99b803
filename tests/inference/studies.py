"""The simulated tables in `inputs`."""

from pathlib import Path

import pandas as pd

import binormal_ml as bml

STAKES = {"prevalence": 0.1, "cost_false_positive": 1, "cost_false_negative": 9}


def frame(name):
    return pd.read_csv(Path(__file__).parent / "inputs" / f"{name}.csv")


def read(name):
    return bml.read(frame(name))
