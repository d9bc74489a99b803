"""What the user should know about how a regression understood the study."""

from collections.abc import Iterator

import numpy as np

from binormal_ml.data import checks
from binormal_ml.regression.latent import LatentModel
from binormal_ml.regression.sample import Sample
from binormal_ml.results import Note, NoteKind

#: A sandwich over fewer cases or clusters than this in a class is apt to be too small.
_FEW_UNITS = 20
#: A number with no more whole values than this may be meant as a factor's codes.
_FEW_VALUES = 8


def _repeats(sample: Sample) -> Iterator[Note]:
    study = sample.study
    if len(study.readers) > 1:
        text = (
            f"Readers are fixed: the intervals and tests are about these {len(study.readers)} "
            "readers only, and do not allow for how other readers would differ. For that, use mrmc."
        )
        yield Note(NoteKind.DESIGN, text)
    for role, names in (("reader", study.readers), ("condition", study.conditions)):
        if len(names) > 1 and role not in sample.variables:
            text = (
                f"The model has no term for the {role}, so it pools {len(names)} {role}s "
                f"({checks.listed(names, 5)}). If they differ, even in how they use the scale, add "
                f"{role} to the location."
            )
            yield Note(NoteKind.DESIGN, text)
    if sample.unit is not None and (fewest := int(sample.class_units.min())) < _FEW_UNITS:
        text = f"A class has only {fewest} {sample.unit_name}s, so the standard errors are rough."
        if fewest == 1:
            text = f"A class has one {sample.unit_name}, so there are no standard errors."
        yield Note(NoteKind.SMALL_SAMPLE, text)


def _numbers(latent: LatentModel) -> Iterator[Note]:
    terms = (*latent.location.coding.terms, *latent.scale.coding.terms)
    spellings = [part.spelling for term in terms for part in term if part.is_variable]
    for covariate in dict.fromkeys(latent.sample.covariates[s] for s in spellings):
        if covariate.is_factor:
            continue
        name, values, (low, high) = covariate.name, covariate.values, covariate.span
        if 1 < high - low < _FEW_VALUES and (values == np.rint(values)).all():
            text = (
                f"{name!r} is taken as a number, with a straight-line effect. If its values are "
                f"codes for groups, write C({name})."
            )
            yield Note(NoteKind.DESIGN, text)
        elif not low <= 0 <= high:
            text = (
                f"The baseline coefficients are for {name} = 0, outside the data. With "
                f"center({name}) they are for its mean. Curves and tests are the same either way."
            )
            yield Note(NoteKind.REMARK, text)


def design_notes(latent: LatentModel) -> Iterator[Note]:
    sample = latent.sample
    if sample.n_left_out:
        text = f"Readings left out for a missing covariate: {sample.n_left_out:,}."
        yield Note(NoteKind.DESIGN, text)
    yield from _repeats(sample)
    yield from _numbers(latent)
    if not latent.has_terms and sample.scale.continuous:
        text = (
            "With no terms, runs of scores from one class are merged, as in fit. So compare a "
            "model that has terms with its own log_likelihood_without_covariates, not with this."
        )
        yield Note(NoteKind.REMARK, text)
