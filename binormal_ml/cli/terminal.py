"""What the user sees besides results: messages, warnings, progress and the exit code."""

import codecs
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import click

from binormal_ml.errors import DataError

BAD_INPUT, NO_ESTIMATE, INTERRUPTED = 2, 3, 130
_SPELLINGS = {"≥": ">=", "≤": "<=", "−": "-", "–": "-", "×": "x", "→": "->", "∞": "inf"}
_SPELLINGS |= {"λ": "lambda", "±": "+/-", "·": "*"}


def _spell_out(error: Any) -> tuple[str, int]:
    missing = error.object[error.start : error.end]
    return "".join(_SPELLINGS.get(c) or ascii(c)[1:-1] for c in missing), error.end


codecs.register_error("binormal_ml.spell_out", _spell_out)


def say(message: str) -> None:
    from binormal_ml.text import printable

    print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def reporting(subject: str = "") -> Iterator[None]:
    """Turn warnings and a user's mistakes into plain messages, on streams of any encoding."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="binormal_ml.spell_out")  # type: ignore[union-attr]
    once = cache(say)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: once(f"Warning: {subject}{message}")
        try:
            yield
        except DataError as error:
            say(f"Error: {subject}{error}")
            sys.exit(BAD_INPUT)
        except KeyboardInterrupt:
            print("\nInterrupted.", file=sys.stderr)
            sys.exit(INTERRUPTED)


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """A callback for the library's long runs. The bar appears once there is more left to do."""
    with ExitStack() as stack:
        bars: list[Any] = []

        def update(done: int, total: int) -> None:
            if not bars and done < total:
                bar: Any = click.progressbar(length=100, label=label, file=sys.stderr)
                bars.append(stack.enter_context(bar))
            for bar in bars:
                bar.update(100 * done // total - bar.pos)

        yield update


@cache
def announce_compiling() -> None:
    """Say once, if Numba finds nothing in its cache, why the user is waiting."""
    from numba.core import event

    class Notice(event.Listener):
        said = False

        def on_start(self, _: Any) -> None:
            if not self.said:
                self.said = True
                say("Compiling the fitting routines takes some seconds. Later runs reuse them.")

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Notice())
