"""The course of every analysis: check the outputs, do the work, write, print."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING

import click

from binormal_ml import output
from binormal_ml.cli import options as shared
from binormal_ml.cli import terminal

if TYPE_CHECKING:
    from binormal_ml.report.document import Document


class Analysis(click.Command):
    """A command that analyses files, by `run(options)` in the module of its name.

    `groups` has its options, under the headings by which help lists them.
    """

    def __init__(
        self,
        name: str,
        short_help: str,
        help: str,
        groups: dict[str, list[click.Option]],
        several_files: bool = False,
    ) -> None:
        self.groups = groups | {"Output": shared.OUTPUT, "Reading": shared.READING}
        count, metavar = (-1, "[FILE]...") if several_files else (1, "FILE")
        paths = click.Argument(["files"], nargs=count, metavar=metavar)
        params = [paths, *(each for group in self.groups.values() for each in group)]
        super().__init__(
            name, params=params, help=help, short_help=short_help, no_args_is_help=True
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, group in self.groups.items():
            with formatter.section(heading):
                formatter.write_dl([row for each in group if (row := each.get_help_record(ctx))])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Of an option that is given twice, Click would keep the last and say nothing."""
        typed = self.make_parser(ctx).parse_args(list(args))[2]
        for each in typed:
            if typed.count(each) > 1 and not (each.multiple or getattr(each, "is_flag", True)):
                ctx.fail(f"{each.opts[0]} takes one value, and was given more than once.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        _put_off_numpy_tools()
        from binormal_ml.cli.inputs import check_options
        from binormal_ml.report.document import Document

        options = SimpleNamespace(**ctx.params)
        if isinstance(options.files, str):
            options.files = (options.files,)
        with terminal.reporting():
            check_options()
            _check_outputs(options)
            sources, sections = import_module(f"binormal_ml.cli.{self.name}").run(options)
            document = Document(sections, sources, self.name, vars(options))
            printed = document.json() if options.json else document.text(options.full)
            files = _files(document, options)
            with terminal.tidying_up():
                output.write(files)
            try:
                terminal.show(printed)
            finally:
                for path in files:
                    terminal.say(f"Wrote {path}")
            ctx.exit(0 if all(each.result.complete for each in sections) else terminal.NO_ESTIMATE)


def _put_off_numpy_tools() -> None:
    """SciPy copies every name of NumPy's, which would load these at a tenth of a short run."""
    import numpy

    for name in ("f2py", "testing"):
        stand_in = ModuleType(full := f"numpy.{name}")
        vars(stand_in)["__getattr__"] = lambda key, full=full: getattr(import_module(full), key)
        vars(numpy).setdefault(name, stand_in)


def _check_outputs(options: SimpleNamespace) -> None:
    given = vars(options)
    paths = {name: given[name] for name in shared.FILES if given[name] is not None}
    others = filter(None, map(given.get, ("truth_file", "standalone_file")))
    output.check(list(paths.values()), [*options.files, *others])
    for name, path in paths.items():
        output.require_suffix(path, shared.FILES[name])


def _files(document: Document, options: SimpleNamespace) -> dict[str, bytes]:
    from binormal_ml.report.document import as_csv

    files = {}
    if options.csv:
        files[options.csv] = as_csv(document.table_rows())
    if options.curves:
        files[options.curves] = as_csv(document.curve_rows(options.confidence_level))
    if options.plot:
        from binormal_ml.report import figures

        kind = Path(options.plot).suffix[1:].lower()
        files[options.plot], _ = figures.render(figures.plots_of(document), kind)
    if options.report:
        from binormal_ml.report import page
        from binormal_ml.text import titled

        names = " and ".join(Path(path).name for path in options.files)
        chosen = [*(titled(name, "reader") for name in options.reader), *options.where]
        title = ", ".join([f"ROC analysis of {names}" if names else "ROC analysis", *chosen])
        files[options.report] = page.to_html(document, title, options.full)
    return files
