"""Power and sample size, beside other programs and beside simulated studies."""

from collections.abc import Iterator
from pathlib import Path

from validation.parity.check import Check
from validation.planning import peers, real_studies, simulated


def checks(corpus: Path | None) -> Iterator[Check]:
    """Those that are quick and exact."""
    yield from peers.rjafroc(corpus)
    yield from peers.hillis()
    if corpus:
        yield from real_studies.checks(corpus)


def run(corpus: Path | None) -> bool:
    print(peers.side_by_side(corpus), end="\n\n")
    return simulated.run(enumerate(simulated.plans()))
