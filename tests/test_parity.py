"""The parity suite passes on the shipped references, and can fail."""

import shutil

import numpy as np
import pytest

from validation import parity
from validation.__main__ import main
from validation.parity.check import largest


def test_the_shipped_references_are_met(capsys):
    status = main([])
    assert [line for line in capsys.readouterr().out.splitlines() if "MISS" in line] == []
    assert status == 0


def test_a_wrong_reference_is_a_miss(tmp_path, monkeypatch, capsys):
    shutil.copytree(parity.REFERENCE, tmp_path, dirs_exist_ok=True)
    for path in tmp_path.glob("*.jsonl"):
        first_lines = "".join(path.read_text().splitlines(keepends=True)[:3])
        path.write_text(first_lines.replace('"a":0.93024184846', '"a":0.930244'))
    monkeypatch.setattr(parity, "REFERENCE", tmp_path)
    assert main([]) == 1
    assert "MISS exact a and b" in capsys.readouterr().out


@pytest.mark.parametrize("differences", [{}, {"one": 0, "other": [np.nan, 0]}], ids=["none", "NaN"])
def test_what_cannot_be_compared_is_a_miss(differences):
    assert largest("anything", differences, 1).missed
