"""Switch off one of the package's own corrections, to see what fails without it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from binormal_ml.inference import corrections

#: Each correction's function, and what takes its place.
NEUTRAL: dict[str, tuple[str, Callable[..., Any]]] = {
    "least-variance": ("least_variance", lambda index, cases, *_: 0.0 * np.asarray(cases)),
    "rule-of-three": ("rule_of_three", lambda limits, *_: limits),
    "variance-of-choice": ("variance_of_choice", lambda optimism, *_: 0 * optimism),
    "little-overlap": ("overlap_factors", lambda inside: np.ones(np.shape(inside))),
    "leverage": ("from_leverage", lambda *_: 0.0),
}


def switch_off(name: str) -> None:
    setattr(corrections, *NEUTRAL[name])
