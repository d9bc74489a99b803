"""Follows the options that a refusal offers, as a user would."""

import ast
import re

import numpy as np

import binormal_ml as bml
from tests.files.instances import area

_OFFER = re.compile(
    r"(\w+)=('[^']*'|\[[^]]*\]|\{[^}]*\}|True) \((--(?:'[^']*'|[^)'])*)\)( with | and )?"
)


def offers(message):
    """Each set of options in a message, and the same as flags."""
    options, flags = {}, []
    for name, value, flag, joined in _OFFER.findall(message):
        options[name] = ast.literal_eval(value)
        flags.append(flag)
        if not joined:
            yield options, " ".join(flags)
            options, flags = {}, []


def areas(study):
    frame = study.to_frame()
    if frame.rating.dtype == "category":
        frame["rating"] = frame.rating.cat.codes
    groups = frame.groupby(["condition", "reader"], sort=False)
    return [area(group.truth, group.rating, group.get("count", 1)) for _, group in groups]


def is_right(study, instance):
    found = sorted(areas(study))
    same = len(found) == len(instance.areas) and np.allclose(found, sorted(instance.areas))
    return same and instance.n_cases in (None, len(study.truth))


def outcome(path, instance, options=None, questions=3):
    """ "read", "misread", "asked" if some offered option reads it rightly, or else "stuck"."""
    options = options or instance.options
    try:
        return "read" if is_right(bml.read(path, **options), instance) else "misread"
    except bml.DataError as error:
        choices = [options | offer for offer, _ in offers(str(error))] if questions else []
    answers = (outcome(path, instance, choice, questions - 1) for choice in choices)
    return "asked" if any(answer in ("read", "asked") for answer in answers) else "stuck"
