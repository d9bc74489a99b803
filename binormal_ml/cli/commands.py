"""The commands, and the course of every analysis: check the outputs, do the work, write, print.

Each analysis has its options in `usage`, and a module with `run(options)`.
"""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING

import click

from binormal_ml import __version__, output
from binormal_ml.cli import options as shared
from binormal_ml.cli import terminal, usage
from binormal_ml.errors import DataError

if TYPE_CHECKING:
    from binormal_ml.report.document import Document

_COMMANDS = {
    "fit": "Fit one ROC curve, or paired curves.",
    "compare": "Compare conditions by AUC or another index.",
    "empirical": "Give empirical curves and AUCs, and choose a cutoff.",
    "oop": "Compare tests by their costs at their optimal operating points.",
    "mrmc": "Compare modalities in a reader study.",
    "regress": "Fit curves that depend on covariates.",
    "plan": "Give a study's sample size or power.",
    "examples": "Copy the example data into a folder.",
}


class Commands(click.Group):
    """Only the command that runs is loaded."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        return examples if cmd_name == "examples" else Analysis(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="binormal-ml")
def commands() -> None:
    """Fit and compare ROC curves.

    FILE is a text table or a workbook, or an input file of CORROC2, ROCKIT, LABROC, JROCFIT,
    LABMRMC, iMRMC or JAFROC. Exit codes: 0 success, 2 bad input, 3 no estimate.

    \b
    To try it:
      binormal-ml examples data
      binormal-ml compare data/paired.csv --report report.html
    """


class Analysis(click.Command):
    """A command that analyses files. Its help lists the options by group."""

    def __init__(self, name: str) -> None:
        self.usage = getattr(usage, name.upper())
        self.groups = self.usage.groups | {"Output": shared.OUTPUT, "Reading": shared.READING}
        count, metavar = (-1, "[FILE]...") if self.usage.several_files else (1, "FILE")
        paths = click.Argument(["files"], nargs=count, metavar=metavar)
        params = [paths, *(each for group in self.groups.values() for each in group)]
        super().__init__(name, params=params, help=self.usage.help, no_args_is_help=True)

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
        if not self.usage.several_files:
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
    files = {}
    if options.csv:
        files[options.csv] = document.tables_csv()
    if options.curves:
        files[options.curves] = document.curves_csv(options.confidence_level)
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


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def examples(folder: Path) -> None:
    """Copy the example data into FOLDER."""
    from importlib.resources import files

    with terminal.reporting():
        shipped = files("binormal_ml_examples").iterdir()
        contents = {
            folder / each.name: each.read_bytes()
            for each in shipped
            if each.name.endswith((".csv", ".md"))
        }
        try:
            folder.mkdir(parents=True, exist_ok=True)
            taken = sorted(path.name for path in folder.iterdir() if path in contents)
        except OSError as error:
            raise DataError(f"Cannot use the folder {str(folder)!r}: {error.strerror}.") from None
        if taken:
            raise DataError(f"{str(folder)!r} already has {', '.join(taken)}. Name a new folder.")
        with terminal.tidying_up():
            output.write(contents)
        terminal.say("\n".join(f"Wrote {path}" for path in sorted(contents)))
