"""The examples in the README and the manual run, and print what they show.

A page's blocks run in order, in one folder that holds examples/. In a console block, lines that
start with "$ binormal-ml" are run; "> FILE" saves the output and "# exit N" expects a failure.
Output that is shown must match standard output, or both streams together, with ... for elisions.
"""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import pytest
from click.testing import CliRunner

from binormal_ml.cli.commands import commands

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run_console(block):
    for entry in re.split(r"^\$ ", block.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        line, _, shown = entry.partition("\n")
        program, *words = shlex.split(line, comments=True)
        if program != "binormal-ml":
            continue
        target = words[-1] if words[-2:-1] == [">"] else None
        result = CliRunner().invoke(
            commands, words[:-2] if target else words, catch_exceptions=False
        )
        code = re.search(r"# exit (\d+)", line)
        assert result.exit_code == (int(code[1]) if code else 0), f"{line}\n{result.output}"
        if target:
            Path(target).write_text(result.stdout)
        both = re.sub(r"(?m)^Compiling .*\n", "", result.output)
        matches = [
            doctest.OutputChecker().check_output(shown, text, FLAGS)
            for text in (result.stdout, both)
        ]
        assert not shown.strip() or any(matches), f"{line}\n{both}"


def run_python(block, names, page):
    if ">>>" not in block:
        exec(compile(block, page, "exec"), names)
        return
    test, failures = doctest.DocTestParser().get_doctest(block, names, page, page, 0), []
    doctest.DocTestRunner(verbose=False, optionflags=FLAGS).run(
        test, out=failures.append, clear_globs=False
    )
    assert not failures, "".join(failures)
    names.update(test.globs)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda page: page.name
)
def test_page(page, folder):
    names = {}
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "console":
            run_console(block)
        else:
            run_python(block, names, page.name)


def test_wrong_output_is_caught(folder):
    with pytest.raises(AssertionError):
        run_console("$ binormal-ml fit examples/counts.csv\n...\n  a 9.9999 ...\n")
    with pytest.raises(AssertionError):
        run_python(">>> 1 + 1\n3\n", {}, "page")
