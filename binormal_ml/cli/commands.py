"""The commands and their help. `analyses` says what each one does."""

from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click

from binormal_ml import __version__, output
from binormal_ml.cli import cost_options, plan_options, regress_options, terminal
from binormal_ml.cli import options as shared
from binormal_ml.cli.options import choice, flag, option
from binormal_ml.errors import DataError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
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

    def __init__(self, name: str, help: str, several: bool, **groups: list[click.Option]) -> None:
        self.groups = groups | {"Output": shared.OUTPUT, "Reading": shared.READING}
        self.several = several
        metavar = "[FILE]..." if several else "FILE"
        paths = click.Argument(["files"], nargs=-1 if several else 1, metavar=metavar)
        params = [paths, *(each for group in self.groups.values() for each in group)]
        super().__init__(name, params=params, help=help, no_args_is_help=True)
        commands.add_command(self)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, group in self.groups.items():
            with formatter.section(heading):
                formatter.write_dl([row for each in group if (row := each.get_help_record(ctx))])

    def invoke(self, ctx: click.Context) -> None:
        settings: dict[str, Any] = {
            str(each.name): ctx.params[str(each.name)] for each in self.params
        }
        if not self.several:
            settings["files"] = (settings["files"],)
        with terminal.reporting():
            from binormal_ml.cli.run import run

            ctx.exit(run(str(self.name), SimpleNamespace(**settings)))


Analysis(
    "fit",
    """Fit one curve, or paired curves with their V.

    Several readers are fitted in turn, and never pooled.""",
    several=False,
    Model=[
        choice("--model", "binormal proper", "The proper model has no hook."),
        *shared.FITTING,
        flag("--empirical", "Add the empirical curves."),
        option(
            "--goodness-of-fit", "Test the fit on N simulated tables.", "N", type=shared.RESAMPLES
        ),
    ],
    Indices=[*shared.INDICES, shared.LEVEL, shared.BY],
    Resampling=[*shared.RESAMPLING, shared.INTERVAL],
)
Analysis(
    "compare",
    """Compare conditions by area, TPF, cost or another index.

    With no index named, two fitted curves are compared by their areas, their TPFs at FPF 0.1 to
    0.9 and their optimal points. FILE is data or a fit saved with --json; several files are
    independent samples. Differences are first minus second.""",
    several=True,
    Model=[
        choice("--model", "binormal proper empirical", "The kind of curve."),
        *shared.FITTING,
        shared.VARIANCE,
        shared.INDEPENDENT,
    ],
    Parameters=shared.TYPED,
    Indices=[
        *shared.INDICES,
        *shared.RATING_INDICES,
        flag("--whole-curve", "The chi-square test that the curves are the same."),
    ],
    Tests=[*shared.TESTING, shared.BY],
    Resampling=[*shared.RESAMPLING, shared.INTERVAL],
)
Analysis("oop", cost_options.OOP_HELP, several=True, **cost_options.OOP_GROUPS)
Analysis("empirical", cost_options.EMPIRICAL_HELP, several=False, **cost_options.EMPIRICAL_GROUPS)
Analysis(
    "mrmc",
    """Compare modalities over several readers.

    The design (crossed, split-plot, nested or incomplete) is found from the readings. The default
    method is Obuchowski and Rockette's, with Hillis's degrees of freedom.""",
    several=False,
    Model=[
        choice(
            "--model",
            "empirical binormal proper",
            "The kind of curve.  [default: empirical; for costs alone, binormal]",
            optional=True,
        ),
        choice("--method", "obuchowski-rockette marginal-mean u-statistic", "The analysis."),
        flag("--all-models", "Add the conclusion under all three, as --report does."),
        flag("--fixed-readers", "Conclude about these readers only."),
        flag("--fixed-cases", "Conclude about these cases only."),
        flag("--independent", "Readings with no case id in common are of different cases."),
        shared.BY,
    ],
    Algorithm=[
        *shared.ALGORITHM,
        flag("--matched", "Compare it with the readers at their own operating points."),
    ],
    Indices=[
        *shared.INDICES,
        *shared.RATING_INDICES,
        option("--decision", "Take sensitivity and specificity from this column.", "COLUMN"),
        option("--decision-order", "Its labels, lowest first, if not yes and no.", "LABELS"),
        option("--threshold-in", "One condition's own.", "NAME RATING", nargs=2, multiple=True),
    ],
    Tests=[
        *shared.TESTING,
        option(
            "--margin-for",
            "A margin for one endpoint: specificity 0.05.",
            "ENDPOINT X",
            type=(str, float),
            multiple=True,
        ),
        choice("--error-term", "pair pooled", "Of each difference among three or more."),
        choice("--interval mean_interval", "probit wald", "Of a mean; wald is symmetric."),
    ],
    Resampling=[
        choice("--covariance", "jackknife delong unbiased bootstrap", "Over cases.", optional=True),
        *shared.RESAMPLING,
    ],
)
Analysis("plan", plan_options.HELP, several=True, **plan_options.GROUPS)
Analysis("regress", regress_options.HELP, several=False, **regress_options.GROUPS)


@commands.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def examples(folder: Path) -> None:
    """Copy the example data into FOLDER."""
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
