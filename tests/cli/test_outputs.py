import csv
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import click
import pandas as pd
import pytest

import binormal_ml as bml
from binormal_ml.cli.commands import commands

NAMES = ["=1+1<script>$x^$", "_b\x1b[31mé"]


def listing():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("kind", "mark"), [("png", b"\x89PNG"), ("svg", b"<svg"), ("PDF", b"%PDF")]
)
def test_plot_formats(run, kind, mark):
    run(f"fit counts.csv --plot roc.{kind} --axes deviate")
    assert mark in Path(f"roc.{kind}").read_bytes()[:300]


def test_no_estimate_still_gives_the_account(run):
    assert "degenerate" in run("fit flat.csv --report r.html", 3).stdout
    assert '<div class="cautions">' in Path("r.html").read_text("utf-8")


def test_csv_has_full_precision(run):
    run("fit counts.csv --large-sample --csv tables.csv --curves curves.csv")
    fit = bml.fit(bml.read("counts.csv"))
    rows = list(csv.reader(Path("tables.csv").read_text("utf-8-sig").splitlines()))
    assert (rows[0], rows[2][:2]) == (["Curve parameters"], ["ratings", repr(fit.a)])
    curves = pd.read_csv("curves.csv").groupby("curve")
    point = curves.get_group("binormal").set_index("fpf").loc[0.1]
    assert list(point[["tpf", "tpf_low", "tpf_high"]]) == pytest.approx(
        [0.7060, 0.5581, 0.8257], abs=2e-4
    )
    assert list(curves.get_group("observed").tpf) == [0, 0.44, 0.68, 0.78, 0.9, 1]


def test_names_stay_text(run):
    data = pd.read_csv("paired.csv").rename(columns=dict(zip("AB", NAMES, strict=True)))
    data.to_csv("names.csv", index=False)
    ratings = " ".join(f"--rating '{name}'" for name in NAMES)
    result = run(f"oop names.csv {ratings} --report r.html --csv t.csv --curves c.csv")
    page = Path("r.html").read_text("utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page
    assert "\x1b" not in result.output + page + run(f"mrmc names.csv {ratings}", 2).output
    for name in ("t.csv", "c.csv"):
        cells = [c for row in csv.reader(Path(name).read_text("utf-8").splitlines()) for c in row]
        assert "'" + NAMES[0] in cells and not any(cell.startswith("=") for cell in cells)


@pytest.mark.parametrize("charset", ["ascii", "cp1252"])
def test_other_encodings(run, charset):
    assert "ratings >= 2" in run("empirical counts.csv --cutpoint 2", charset=charset).stdout


@pytest.mark.parametrize(
    "outputs",
    [
        "--csv counts.csv",
        "--curves sub/../counts.csv",
        "--report soft.html",
        "--plot hard.png",
        "--csv same.csv --curves ./same.csv",
        "--csv fine.csv --plot absent/roc.png",
        "--csv sub",
        "--csv ''",
        "--plot roc.bmp",
        "--csv book.xlsx",
        "--truth-file paired.csv --csv paired.csv",
    ],
)
def test_bad_outputs_are_refused_before_reading(run, outputs):
    os.mkdir("sub")
    os.symlink("counts.csv", "soft.html")
    os.link("counts.csv", "hard.png")
    before = listing()
    assert run(f"fit counts.csv {outputs}", 2).stderr.startswith("Error: Cannot write")
    assert listing() == before


def test_a_failed_write_leaves_nothing(run, monkeypatch):
    Path("t.csv").write_text("earlier")
    before, write, calls = listing(), Path.write_bytes, []

    def fill_up(path, content):
        calls.append(write(path, content[:9]))
        if len(calls) == 2:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    assert "No space" in run("fit counts.csv --csv t.csv --curves c.csv", 2).stderr
    assert listing() == before


def test_examples_never_overwrite(run):
    run("examples new/data")
    assert bml.read("new/data/paired.csv").conditions == ("A", "B")
    Path("new/data/counts.csv").write_text("mine")
    run("examples new/data", 2)
    assert Path("new/data/counts.csv").read_text() == "mine"


def test_every_flag_that_is_named_exists_and_is_documented():
    root, flag = Path(__file__).parents[2], r"(?<![\w-])--[a-zA-Z][a-z-]*"
    context = click.Context(commands)
    every = [commands.get_command(context, name) for name in commands.list_commands(context)]
    known = {
        name for each in every for own in each.params for name in own.opts + own.secondary_opts
    }
    known = {name for name in known if name.startswith("--")}

    def named_in(pattern):
        return {*re.findall(flag, "".join(path.read_text("utf-8") for path in root.glob(pattern)))}

    assert named_in("binormal_ml/**/*.py") - {"--help"} == known
    assert known - named_in("docs/*.md") <= {"--slopes"}


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["compare", "--help"], {"numpy"}),
        (["empirical", "counts.csv"], {"numba", "matplotlib", "jinja2"}),
        (["mrmc", "simulated_readers.csv"], {"numba", "statsmodels", "numpy.f2py"}),
    ],
)
def test_start_up_loads_only_what_it_needs(words, unwanted):
    line = [sys.executable, "-X", "importtime", "-m", "binormal_ml", *words]
    done = subprocess.run(line, capture_output=True, encoding="utf-8", check=True)
    loaded = set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))
    assert "click" in loaded and not loaded & unwanted


def test_compiling_is_announced_once():
    program = (
        "import numba, sys; from binormal_ml.cli import terminal; terminal.announce_compiling();"
        "print('ready', file=sys.stderr); [numba.njit(lambda: 1)() for _ in 'ab']"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert [line.split()[0] for line in done.stderr.splitlines()] == ["ready", "Compiling"]


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_progress_bar_shows_and_ctrl_c_stops():
    words = "empirical paired.csv --tpf-at-fpf 0.1:0.9:0.01 --bootstrap 1000000 --csv t.csv"
    screen, terminal = os.openpty()
    with subprocess.Popen(
        [sys.executable, "-m", "binormal_ml", *words.split()],
        stderr=terminal,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        while b"1%" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
    os.close(screen)
    assert process.returncode == 130 and not Path("t.csv").exists()
