"""The command on a machine that misbehaves."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and signals")
COMMAND = f"{sys.executable} -m binormal_ml"


def shell(line):
    return subprocess.run(line, shell=True, capture_output=True, text=True)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_a_replaced_output_keeps_its_permissions(run, mode):
    Path("t.csv").touch()
    os.chmod("t.csv", mode)
    os.utime("t.csv", (0, 0))
    run("mrmc simulated_readers.csv --csv t.csv")
    status = os.stat("t.csv")
    assert status.st_mode & 0o777 == mode and status.st_size and status.st_mtime > 0


@pytest.mark.parametrize(
    "ending",
    [
        "mrmc simulated_readers.csv >/dev/full",
        "mrmc simulated_readers.csv >&-",
        "--help >/dev/full",
    ],
)
def test_a_full_or_closed_output_gives_one_line(ending):
    done = shell(f"{COMMAND} {ending}")
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert done.stderr.splitlines()[-1].startswith("Error: Cannot write the results")


@pytest.mark.parametrize("ending", ["2>/dev/full", "2>&-"])
def test_results_come_though_messages_cannot(ending, run):
    done = shell(f"{COMMAND} mrmc simulated_readers.csv {ending}")
    assert (done.returncode, done.stdout) == (0, run("mrmc simulated_readers.csv").stdout)


def test_a_reader_that_has_gone_gets_no_traceback():
    assert "Error" not in shell(f"{COMMAND} mrmc simulated_readers.csv | true").stderr


def test_numba_switched_off(run):
    assert (
        shell(f"NUMBA_DISABLE_JIT=1 {COMMAND} fit counts.csv").stdout
        == run("fit counts.csv").stdout
    )
    program = "import binormal_ml as bml; bml.fit(bml.read('counts.csv'))"
    assert "Unset it" in shell(f'NUMBA_DISABLE_JIT=1 {sys.executable} -c "{program}"').stderr


def test_ctrl_c_stops_the_first_compile(folder):
    with subprocess.Popen(
        [*COMMAND.split(), "fit", "counts.csv"],
        env=os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if line.startswith("Compiling"))
        process.send_signal(signal.SIGINT)
        printed, said = process.communicate()
    assert (process.returncode, printed, said.strip()) == (130, "", "Interrupted.")
