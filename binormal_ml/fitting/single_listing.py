"""One curve's summary, its full listing after ROCFIT's, and the same as plain data."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from binormal_ml.curves.estimate import critical_value
from binormal_ml.curves.polyline import Polyline
from binormal_ml.fitting import listing
from binormal_ml.presentation import Block, Table, p_text, plain

if TYPE_CHECKING:
    from binormal_ml.fitting.single import Fit

_MAX_SHORT_CUTOFFS = 10


def below_chance(fit: "Fit") -> list[str]:
    """A note if the ratings may run the other way. A proper curve cannot show that itself."""
    if fit.model == "binormal" and fit.has_curve:
        area = 0.5 if fit.params[0] > -1e-7 else float(fit.curves.area()[0])
    else:
        area = float(Polyline.from_counts(fit.ratings.counts).area())
    return listing.direction_notes([fit.ratings], [area])


def blocks(fit: "Fit", full: bool) -> list[Block]:
    heading = f"{fit.model.capitalize()} fit of {fit.names[0]!r}: {fit.ratings.describe()}."
    data = listing.data_blocks(fit.ratings) if full else []
    if not fit.has_curve:
        return [heading, *data, fit.message, *below_chance(fit)]
    result: list[Block] = [
        f"{heading} {fit.message} Log-likelihood {fit.log_likelihood:.4f}.",
        *data,
        _estimates(fit, listing.MAX_LISTED_ROWS if full else _MAX_SHORT_CUTOFFS),
    ]
    if full:
        result += listing.full_matrices(fit)
    if not full or len(fit.params) > listing.MAX_LISTED_PARAMETERS:
        title = f"Covariance of the curve's parameters ({fit.covariance_method})"
        result.append(listing.matrix_table(title, fit.curves.parameter_names, fit.curve_covariance))
    result += [fit.estimate().table(), f"d_a = {fit.d_a:.4f}. {_fit_sentence(fit)}"]
    if full:
        result.append(listing.band_table(fit))
        if len(fit.cutoffs) <= listing.MAX_LISTED_ROWS:
            title = "Fitted operating points, with 95% limits along the curve"
            result.append(Table(title, operating_points(fit)))
        result.append(f"The last step was {fit.distance_to_maximum:.1e} standard errors long.")
    return [*result, *listing.hook_notes(fit), *below_chance(fit)]


def _rules(fit: "Fit") -> list[str]:
    return [fit.ratings.scale.rule(k) for k in fit.thresholds().categories]


def _estimates(fit: "Fit", most_cutoffs: int) -> Table:
    names, errors = list(fit.curves.parameter_names), np.sqrt(np.diag(fit.curve_covariance))
    title = f"Estimates ({len(fit.cutoffs):,} cutoffs not listed)"
    if len(fit.cutoffs) <= most_cutoffs:
        names += [f"cutoff {rule}" for rule in _rules(fit)]
        title, errors = "Estimates", fit.standard_errors
    return Table(title, {"parameter": names, "estimate": fit.params[: len(names)], "SE": errors})


def _fit_sentence(fit: "Fit") -> str:
    test = fit.goodness_of_fit
    if test.note:
        return f"Goodness of fit is not tested: {test.note}."
    return f"Goodness of fit: chi-square {test.statistic:.3f}, {test.df} df, {p_text(test.pvalue)}."


def operating_points(fit: "Fit", confidence_level: float = 0.95) -> dict[str, Any]:
    """Each cutoff's point, with limits that slide along the curve to cutoff ± z·SE."""
    if fit.model == "proper":
        # A proper cutoff moves with d_a and c, so its own error says little about the point.
        limits = {}
    else:
        reach = critical_value(confidence_level, fit.df) * fit.standard_errors[2:]
        low, high = fit.curves.point(fit.cutoffs + reach), fit.curves.point(fit.cutoffs - reach)
        limits = {"low FPF": low[0], "low TPF": low[1], "high FPF": high[0], "high TPF": high[1]}
    fpf, tpf = fit.operating_points
    points = {"positive if": _rules(fit), "FPF": fpf, "TPF": tpf}
    return points | limits | {"likelihood ratio": fit.likelihood_ratios}


def facts(fit: "Fit") -> dict[str, Any]:
    observed = Polyline.from_counts(fit.ratings.counts)
    small = len(fit.params) <= listing.MAX_SAVED_PARAMETERS
    return plain(
        {
            **listing.fit_facts(fit),
            "standard_errors": fit.standard_errors if small else None,
            "distance_to_maximum": fit.distance_to_maximum,
            "degeneracy": fit.degeneracy,
            "limiting_area": fit.limiting_area,
            "empirical_area": observed.area(),
            "observed_points": {"fpf": observed.fpf, "tpf": observed.tpf},
            "operating_points": operating_points(fit) if small else None,
            "goodness_of_fit": asdict(fit.goodness_of_fit),
            "notes": [*listing.hook_notes(fit), *below_chance(fit)],
        }
    )
