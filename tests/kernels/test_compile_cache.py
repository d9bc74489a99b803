"""Numba's cache, on a temporary copy of the package in processes of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import binormal_ml

PROBE = """
from binormal_ml.kernels.compiler import entry
from binormal_ml.kernels.normal import density_and_tail

@entry
def density(z):
    return density_and_tail(z)[0]
"""
CALL = (
    "from binormal_ml.kernels.probe import density\n"
    "print(round(density(0.0), 4), len(density.stats.cache_hits))"
)


@pytest.fixture
def kernels(tmp_path):
    source, copy = Path(binormal_ml.__file__).parent, tmp_path / "binormal_ml"
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
    return copy / "kernels"


def run(kernels, code, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", "-c", code]
    done = subprocess.run(
        command, cwd=kernels.parents[1], env=inherited | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_an_edit_to_a_callee_in_another_file_is_not_served_from_the_cache(kernels):
    (kernels / "probe.py").write_text(PROBE)
    assert run(kernels, CALL) == ["0.3989", "0"]
    assert run(kernels, CALL) == ["0.3989", "1"]
    with (kernels / "normal.py").open("a") as source:
        source.write("DENSITY_AT_ZERO = 7.0\n")
    assert run(kernels, CALL) == ["7.0", "0"]


def test_kernels_work_where_no_cache_folder_can_be_made(kernels, tmp_path):
    (kernels / "probe.py").write_text(PROBE)
    # A file where each folder should be stops even root.
    (blocked := kernels / "__pycache__").touch()
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"), str(blocked))
    assert run(kernels, CALL, **homes) == ["0.3989", "0"]
    assert not list(tmp_path.rglob("*.nbi"))


def test_a_damaged_cache_is_compiled_again(kernels):
    (kernels / "probe.py").write_text(PROBE)
    run(kernels, CALL)
    for suffix in ("nbi", "nbc"):
        [file] = kernels.rglob(f"*.{suffix}")
        whole = file.read_bytes()
        file.write_bytes(whole[:150] + bytes(50) + whole[200:] if suffix == "nbc" else b"")
        assert run(kernels, CALL) == ["0.3989", "0"]
    assert run(kernels, CALL) == ["0.3989", "1"]


def test_code_for_other_arguments_is_not_served_after_a_failed_write(kernels):
    """A lost index frees the first file's name, and the write that should replace it fails."""
    (kernels / "probe.py").write_text(f"{PROBE}\n@entry\ndef last(x):\n    return x[-1]\n")
    call = (
        "import numpy as np\n"
        "from binormal_ml.kernels.probe import last\n"
        "print(last(np.arange(3, dtype={})), len(last.stats.cache_hits))"
    ).format
    run(kernels, call("float"))
    [index], [data] = (list(kernels.rglob(f"*.{suffix}")) for suffix in ("nbi", "nbc"))
    for_floats = data.read_bytes()
    index.write_bytes(b"")
    run(kernels, call("int"))
    data.write_bytes(for_floats)
    assert run(kernels, call("int")) == ["2", "0"]
    assert run(kernels, call("int")) == ["2", "1"]
