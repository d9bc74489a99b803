"""The report: one HTML page that needs no other file."""

import base64
import math
from dataclasses import replace
from itertools import groupby
from typing import Any

import jinja2

from binormal_ml import __version__
from binormal_ml.comparison.mrmc_result import MRMC, MRMCSweep
from binormal_ml.comparison.oop import OOPComparison
from binormal_ml.curves.estimate import Estimate
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.fitting import listing
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.fitting.empirical import Empirical
from binormal_ml.fitting.paired import PairedFit
from binormal_ml.fitting.single import Fit
from binormal_ml.fitting.single_listing import below_chance
from binormal_ml.presentation import Block, Result, Table, number, percent, printable
from binormal_ml.report import figures, output
from binormal_ml.report.document import Document, Section, Source
from binormal_ml.report.methods import methods
from binormal_ml.report.summaries import AllModels, AtLevel, ThreePart, analyses_of

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("binormal_ml.report", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=lambda value: printable(str(value)),
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.tests["table"] = lambda block: isinstance(block, Table)


def write_report(
    path: output.FilePath,
    *results: Result,
    study: Study | None = None,
    title: str = "ROC analysis",
    full: bool = False,
) -> None:
    """Write results, with their figures and a methods paragraph, to one .html file.

    Give the fit before any comparison made from it, so that the page describes both. `study` adds
    the data check and, to a multi-reader result, the conclusion under all three models.
    """
    output.require_suffix(path, [".html", ".htm"])
    output.check([path])
    if not results:
        raise DataError("Give one or more results to report, as from bml.fit or bml.compare.")
    sections = []
    for result in results:
        sections.append(Section(result, full))
        if study is not None and isinstance(result, MRMC | MRMCSweep):
            sections.append(Section(AllModels.of(study, result)))
    sources = [] if study is None else [Source.of(study)]
    output.write({path: to_html(Document(sections, sources), title)})


def _sentences(estimate: Estimate, level: float) -> list[str]:
    rows = zip(estimate.names, estimate.values, *estimate.limits(level), strict=True)
    return [
        f"{name!r}: {estimate.index.label} {number(value, 3)}, {percent(level)} interval "
        f"{number(low, 3)} to {number(high, 3)} ({estimate.method})."
        for name, value, low, high in rows
        if not math.isnan(value)
    ]


def _findings(result: Any, level: float) -> list[str]:
    """The few sentences that a reader should see first."""
    if isinstance(result, CurveSet | Empirical):
        return _sentences(result.estimate(), level)
    if isinstance(result, AtLevel):
        return _sentences(result.estimate, result.level)
    if isinstance(result, Estimate):
        return _sentences(result, level)
    if isinstance(result, ThreePart):
        return [result.area.conclusion, result.oop.conclusion]
    if isinstance(result, MRMC):
        means = _sentences(result.means, result.hypothesis.confidence_level)
        tests = result.differences
        verdicts = [
            f"{test.names[0]!r} against {test.names[1]!r}: " * (len(tests) > 1) + test.conclusion
            for test in tests
            if len(tests) == 1 or test.significant
        ]
        return [*means, result.conclusion, *verdicts]
    return [result.conclusion] if hasattr(result, "conclusion") else []


def _cautions(result: Any) -> list[str]:
    """What may make a finding mislead."""
    if isinstance(result, Fit | PairedFit):
        alone = result.marginals if isinstance(result, PairedFit) else (result,)
        notes = [] if result.status == "converged" else [result.message]
        if isinstance(result, Fit) and result.goodness_of_fit.pvalue < 0.05:
            notes.append(f"The model fits {result.names[0]!r} poorly: see its goodness of fit.")
        return [*notes, *listing.hook_notes(result), *(n for f in alone for n in below_chance(f))]
    if isinstance(result, CurveSet):
        return listing.hook_notes(result)
    if isinstance(result, Empirical):
        return [*result.estimate().notes, *result.direction_notes()]
    if isinstance(result, MRMC | MRMCSweep):
        return list(analyses_of(result)[0].data_notes)
    return []


def _listed(document: Document, sentences: Any) -> list[str]:
    return list(
        dict.fromkeys(
            ("" if section.reader is None else f"Reader {section.reader}. ") + sentence
            for section in document.sections
            for sentence in sentences(section.result)
        )
    )


def _heading(section: Section) -> str:
    whose = "" if section.reader is None else f"Reader {section.reader}: "
    return whose + section.heading


def _blocks(section: Section) -> list[Block]:
    # A page has room for the cutoff to use at every slope.
    return replace(section, full=section.full or isinstance(section.result, OOPComparison)).blocks()


def to_html(document: Document, title: str) -> bytes:
    chapters = [
        (heading, [block for section in sections for block in _blocks(section)])
        for heading, sections in groupby(document.sections, _heading)
    ]
    paragraph, references = methods([section.result for section in document.sections])
    page = _TEMPLATES.get_template("page.html").render(
        title=title,
        version=__version__,
        document=document,
        findings=_listed(document, lambda result: _findings(result, document.confidence_level)),
        cautions=_listed(document, _cautions),
        pictures=[
            (base64.b64encode(figures.render([picture], "svg")).decode(), picture.caption)
            for picture in figures.pictures_of(document)
        ],
        chapters=chapters,
        methods=paragraph,
        references=references,
    )
    return page.encode()
