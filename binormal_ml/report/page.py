"""The report: one HTML page that needs no other file."""

import base64
from itertools import groupby

import jinja2

from binormal_ml import __version__, output
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.readers.all_models import AllModels
from binormal_ml.readers.results import MRMC
from binormal_ml.readers.subgroups import MRMCSubgroups
from binormal_ml.readers.sweep import MRMCSweep
from binormal_ml.report import figures
from binormal_ml.report.document import Document, Section, Source, findings_of, notes_of
from binormal_ml.report.layout import Block, Table
from binormal_ml.report.methods import methods
from binormal_ml.results import NoteKind, Result
from binormal_ml.text import printable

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
        if study is not None and isinstance(result, MRMC | MRMCSweep | MRMCSubgroups):
            sections.append(Section(AllModels.of(result)))
    sources = [] if study is None else [Source.of(study)]
    output.write({path: to_html(Document(sections, sources), title)})


def _heading(section: Section) -> str:
    return ": ".join(filter(None, [section.whose(), section.presenter.heading]))


def _blocks(section: Section) -> list[Block]:
    blocks = section.presenter.blocks(section.full or section.presenter.full_on_page)
    return [*blocks, *(note.text for note in section.result.notes if note.kind == NoteKind.REMARK)]


def to_html(document: Document, title: str) -> bytes:
    chapters = [
        (heading, [block for section in sections for block in _blocks(section)])
        for heading, sections in groupby(document.in_reading_order, _heading)
    ]
    findings, cautions = [], []
    for name, sections in document.parts().items():
        whose = f"{name}. " if name else ""
        findings += [whose + text for text in findings_of(sections)]
        cautions += [whose + n.text for n in notes_of(sections) if n.kind != NoteKind.REMARK]
    paragraph, references = methods([section.result for section in document.sections])
    page = _TEMPLATES.get_template("page.html").render(
        title=title,
        version=__version__,
        document=document,
        findings=findings,
        cautions=cautions,
        pictures=[
            (base64.b64encode(figures.render([picture], "svg")).decode(), picture.caption)
            for picture in figures.pictures_of(document)
        ],
        chapters=chapters,
        methods=paragraph,
        references=references,
    )
    return page.encode()
