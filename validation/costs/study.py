"""Costs over a panel, and chosen cutoffs."""

from validation import rates
from validation.costs import cutoffs, panels
from validation.rates import Scenario


def run(quick: bool = False) -> bool:
    of_panels = [Scenario(str(each), each.errors, each.samples) for each in panels.SCENARIOS]
    of_cutoffs = [Scenario(str(each), each.outcomes, each.samples) for each in cutoffs.SCENARIOS]
    held = rates.run("Costs over a panel", of_panels, quick)
    return rates.run("Cutoffs", of_cutoffs, quick) and held
