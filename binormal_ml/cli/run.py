"""The course of every analysis: check the outputs, do the work, write, print."""

from pathlib import Path
from types import SimpleNamespace

from binormal_ml import output
from binormal_ml.cli import analyses, empirical, oop, plan, regress, terminal
from binormal_ml.report import spreadsheets
from binormal_ml.report.document import Document

_OTHER_INPUTS = ("truth_file", "standalone_file")
_PLOTS = (".png", ".svg", ".pdf")
#: The commands that have a module of their own.
_MODULES = {"empirical": empirical, "oop": oop, "plan": plan, "regress": regress}


def run(command: str, options: SimpleNamespace) -> int:
    """Returns the exit code."""
    _check_outputs(options)
    sources, sections = getattr(_MODULES.get(command, analyses), command)(options)
    document = Document(
        sections, sources, command, vars(options), options.confidence_level, options.axes
    )
    printed = document.json() if options.json else document.text()
    files = _files(document, options)
    with terminal.tidying_up():
        output.write(files)
    try:
        terminal.show(printed)
    finally:
        for path in files:
            terminal.say(f"Wrote {path}")
    return 0 if all(section.result.complete for section in sections) else terminal.NO_ESTIMATE


def _check_outputs(options: SimpleNamespace) -> None:
    paths = (options.report, options.plot, options.csv, options.curves)
    inputs = [
        *options.files,
        *filter(None, [getattr(options, name, None) for name in _OTHER_INPUTS]),
    ]
    output.check([path for path in paths if path is not None], inputs)
    for path in filter(None, (options.csv, options.curves)):
        output.require_suffix(path, (".csv", ".txt"))
    if options.plot:
        output.require_suffix(options.plot, _PLOTS)
    if options.report:
        output.require_suffix(options.report, (".html", ".htm"))


def _files(document: Document, options: SimpleNamespace) -> dict[str, bytes]:
    files = {}
    if options.csv:
        files[options.csv] = spreadsheets.tables_csv(document)
    if options.curves:
        files[options.curves] = spreadsheets.curves_csv(document)
    if options.plot:
        from binormal_ml.report import figures

        kind = Path(options.plot).suffix[1:].lower()
        files[options.plot] = figures.render(figures.pictures_of(document), kind)
    if options.report:
        from binormal_ml.report import page

        names = " and ".join(Path(path).name for path in options.files)
        files[options.report] = page.to_html(
            document, f"ROC analysis of {names}" if names else "ROC analysis"
        )
    return files
