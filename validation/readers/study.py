"""Reader studies in every design."""

from functools import partial
from itertools import product

from validation import rates
from validation.readers.populations import POPULATIONS
from validation.readers.scenarios import SCENARIOS

SAMPLES = 1000


def run(quick: bool = False) -> bool:
    scenarios = [
        rates.Scenario(
            f"{design.name}; {population.name}",
            partial(design.outcomes, population),
            round(design.share * SAMPLES),
        )
        for design, population in product(SCENARIOS, POPULATIONS)
    ]
    return rates.run("Reader studies", scenarios, quick)
