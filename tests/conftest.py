from pathlib import Path

import pytest

import binormal_ml as bml


@pytest.fixture(scope="session")
def example():
    return lambda name: bml.read(Path(__file__).parents[1] / "examples" / f"{name}.csv")


@pytest.fixture(scope="session")
def paired_fit(example):
    return bml.fit(example("paired"))


@pytest.fixture(scope="session")
def degenerate_fit():
    with pytest.warns(bml.DegenerateWarning):
        return bml.fit(bml.Ratings.from_counts([30, 10, 0], [5, 5, 20]))
