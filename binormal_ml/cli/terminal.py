"""What the user sees besides results: messages, warnings, progress and the exit code."""

import codecs
import errno
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any, NoReturn

import click

from binormal_ml.errors import DataError

FAILED, BAD_INPUT, NO_ESTIMATE, INTERRUPTED = 1, 2, 3, 130
_SHOW_CURSOR = "\x1b[?25h"
_SPELLINGS = {"≥": ">=", "≤": "<=", "−": "-", "–": "-", "×": "x", "→": "->", "∞": "inf"}
_SPELLINGS |= {"λ": "lambda", "±": "+/-", "·": "*"}


#: For long work that has no progress bar.
_SIGN_OF_LIFE = threading.Timer(2, lambda: say("Working. Ctrl-C stops it."))


def _spell_out(error: Any) -> tuple[str, int]:
    missing = error.object[error.start : error.end]
    return "".join(_SPELLINGS.get(c) or ascii(c)[1:-1] for c in missing), error.end


codecs.register_error("binormal_ml.spell_out", _spell_out)


def say(message: str) -> None:
    from binormal_ml.text import printable

    try:
        print(printable(message), file=sys.stderr, flush=True)
    except OSError:  # the results are still wanted
        _discard(sys.stderr)


def show(results: str) -> None:
    _SIGN_OF_LIFE.cancel()
    if sys.stdout is None:
        raise OSError(errno.EBADF, "standard output is closed")
    print(results, flush=True)


def _discard(stream: Any) -> None:
    """Or Python would try again at exit to write what is left, and complain."""
    if stream is not None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def owning_the_process() -> Iterator[None]:
    """Stop at Ctrl-C, and say in one line when the machine, not the input, is at fault."""
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _stop_at_once)
    if sys.stderr.isatty():
        _SIGN_OF_LIFE.start()
    try:
        yield
    except OSError as error:
        _discard(sys.stdout)
        say(
            f"Error: Cannot go on: {error}."
            if error.filename
            else f"Error: Cannot write the results: {error.strerror}."
        )
        sys.exit(FAILED)
    except MemoryError:
        say("Error: There is not enough memory. Analyse fewer readers or conditions at a time.")
        sys.exit(FAILED)
    finally:
        _SIGN_OF_LIFE.cancel()


def _stop_at_once(*_: object) -> NoReturn:
    """A KeyboardInterrupt would be lost if it were raised in one of the compiler's callbacks."""
    with suppress(OSError):
        cursor = _SHOW_CURSOR if os.isatty(2) and os.name == "posix" else ""  # a bar hides it
        os.write(2, f"{cursor}\nInterrupted.\n".encode())
    os._exit(INTERRUPTED)


@contextmanager
def tidying_up() -> Iterator[None]:
    """Here Ctrl-C raises KeyboardInterrupt as usual, so that half-written files are removed."""
    with ExitStack() as stack:
        if signal.getsignal(signal.SIGINT) is _stop_at_once:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGINT, _stop_at_once)
        yield


#: What is being analysed, outermost first: a subgroup, then a reader.
_SUBJECTS: list[str] = []


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Warnings inside it start with `subject`."""
    _SUBJECTS.append(subject)
    try:
        with warnings.catch_warnings():  # or a warning that another subject had would be lost
            yield
    finally:
        _SUBJECTS.pop()


@contextmanager
def reporting() -> Iterator[None]:
    """Turn warnings and a user's mistakes into plain messages, on streams of any encoding."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.reconfigure(errors="binormal_ml.spell_out")  # type: ignore[union-attr]
    once = cache(say)
    with warnings.catch_warnings():
        warnings.showwarning = lambda text, *_, **__: once(f"Warning: {''.join(_SUBJECTS)}{text}")
        try:
            yield
        except DataError as error:
            say(f"Error: {error}")
            sys.exit(BAD_INPUT)
        except KeyboardInterrupt:
            say("\nInterrupted.")
            sys.exit(INTERRUPTED)


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """A callback for the library's long runs. The bar appears once there is more left to do."""
    with ExitStack() as stack:
        bars: list[Any] = []

        def update(done: int, total: int) -> None:
            if not bars and done < total:
                _SIGN_OF_LIFE.cancel()
                bar: Any = click.progressbar(length=100, label=label, file=sys.stderr)
                bars.append(stack.enter_context(bar))
            for bar in bars:
                bar.update(100 * done // total - bar.pos)

        yield update


@cache
def announce_compiling() -> None:
    """Say once, if Numba finds nothing in its cache, why the user is waiting."""
    from numba.core import event

    once = cache(say)

    class Notice(event.Listener):
        def on_start(self, _: Any) -> None:
            once("Compiling the fitting routines takes some seconds. Later runs reuse them.")

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Notice())
