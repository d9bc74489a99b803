"""The report: one HTML page that needs no other file."""

import base64

import jinja2
from markupsafe import Markup

from binormal_ml import __version__, output
from binormal_ml.data.study import Study
from binormal_ml.report import figures, layout
from binormal_ml.report.document import Document, Section, Shown, Source
from binormal_ml.report.plots.style import require
from binormal_ml.results import Result
from binormal_ml.text import printable

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("binormal_ml.report", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["laid_out"] = lambda blocks: Markup(layout.as_html(blocks))
_TEMPLATES.filters["main_tables"] = layout.main_tables


def write_report(
    path: output.FilePath,
    *results: Result,
    study: Study | None = None,
    title: str = "ROC analysis",
    full: bool = False,
) -> None:
    """Write results to one .html file: the answer, the main table and figure, and the methods.

    Every other table and figure is folded away, unless `full`. Give a fit with any comparison
    made from it, so that the page describes both. `study` adds a description of the data.
    """
    output.require_suffix(path, [".html", ".htm"])
    output.check([path])
    for result in results or [None]:
        require(result, Result, "an analysis, such as bml.fit or bml.compare")
    sources = [] if study is None else [Source.of(study)]
    # What was made from a fit is the answer, and comes before that fit.
    drawn = {id(each) for result in results for plot in result.plots() for each in plot.subjects}
    sections = [Section(r, shown=Shown.ANSWER if id(r) in drawn else Shown.FIRST) for r in results]
    output.write({path: to_html(Document(sections, sources), title, full)})


def to_html(document: Document, title: str, full: bool) -> bytes:
    pictures = []
    for row in figures.rows_of(figures.plots_of(document)):
        image, caption = figures.render(row, "svg")
        pictures.append((base64.b64encode(image).decode(), caption, len(row)))
    page = _TEMPLATES.get_template("page.html").render(
        title=title, version=__version__, document=document, full=full, pictures=pictures
    )
    return page.encode()
