import json
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from binormal_ml.cli.commands import commands

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test runs among copies of the examples, and a degenerate table."""
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    (tmp_path / "flat.csv").write_text("rating,negative,positive\n1,30,5\n2,10,5\n3,0,20\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run():
    def run(line, code=0, **runner):
        result = CliRunner(**runner).invoke(commands, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def results(run):
    def results(line, code=0):
        text = run(f"{line} --json", code).stdout
        return json.loads(text, parse_constant=pytest.fail)["results"]

    return results
