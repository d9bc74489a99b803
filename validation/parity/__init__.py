"""Comparisons with published, exact and legacy figures."""

import json
from collections.abc import Iterator
from pathlib import Path

from validation.parity import designs, papers, programs, regression, studies, tables
from validation.parity.check import Check

REFERENCE = Path(__file__).parents[1] / "reference"


def sections(corpus: Path | None = None) -> Iterator[tuple[str, Iterator[Check]]]:
    """Each heading with its checks. A corpus adds real tables and case-level studies."""
    published = json.loads((REFERENCE / "published.json").read_text("utf-8"))
    cutpoints = json.loads((REFERENCE / "grzybowski_tables.json").read_text("utf-8"))
    sets = {"simulated": (REFERENCE, "simulated_")} | ({"corpus": (corpus, "")} if corpus else {})
    for name, (folder, prefix) in sets.items():
        single, paired = (tables.read(folder / f"{prefix}{k}.jsonl") for k in ("single", "paired"))
        yield f"Single tables, {name}", tables.single(single)
        yield f"Proper curves, {name}", tables.proper(single)
        yield f"Paired tables, {name}", tables.paired(paired)
    yield "ROCFIT: Barnes 1989", programs.rocfit(published["rocfit_barnes"])
    yield "ROCFIT: Farooq 2023", programs.rocfit(published["rocfit_farooq"])
    yield "Hanley and McNeil 1982", programs.hanley_mcneil(published["hanley_mcneil_1982"])
    yield "CORROC2's saved run", programs.corroc2(published["corroc2_run"])
    yield "Van Dyke's curves", papers.van_dyke(published["van_dyke"]["curves"])
    yield "Halpern 1996", papers.halpern(published["halpern_1996"]["tables"])
    yield "Grzybowski and Younger 1997", papers.grzybowski(published["grzybowski_1997"], cutpoints)
    yield "DeLong 1988", papers.delong(published["delong_1988"])
    yield "Reader studies of every design", designs.checks(REFERENCE / "designs", corpus)
    yield "Regression: ordinal::clm", regression.clm(REFERENCE, corpus)
    if corpus:
        yield "Real reader studies", designs.real_studies(corpus)
        peers = json.loads((corpus / "peers.json").read_text("utf-8"))
        yield "pROC", studies.proc(peers["proc"], corpus)
        yield "MRMCaov", studies.mrmcaov(peers["mrmcaov"], corpus)
        yield "Published multi-reader results", studies.published(published, corpus)
