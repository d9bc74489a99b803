"""What a presenter says of a result. It arranges figures that the result holds, and makes none."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, ClassVar, Generic, TypeVar, get_args

from binormal_ml.errors import DataError
from binormal_ml.report.layout import Block, Table, as_html, as_text
from binormal_ml.report.traces import Trace
from binormal_ml.results import Result

R = TypeVar("R", bound=Result, covariant=True)
Sentences = Iterator[str]
#: Longer tables are left out of listings.
MAX_LISTED_ROWS = 102
_PRESENTERS: dict[type, type["Presenter[Any]"]] = {}


@dataclass(frozen=True)
class Picture:
    """A figure, drawn by `plot(*results, ax=…, **options)`."""

    #: The plot's public name, so that Matplotlib loads only when something is drawn.
    plot: str
    results: Sequence[Any]
    caption: str
    options: dict[str, Any] = field(default_factory=dict)
    #: Of labelled text down its side, for which it is made taller.
    lines: float = 0
    #: Whose it is, among several readers or subgroups.
    title: str = ""

    @property
    def draw(self) -> Callable[..., Any]:
        return getattr(import_module("binormal_ml"), self.plot)


class Presenter(Generic[R]):
    """Subclassing `Presenter[T]` makes that the presenter of T, and of T's subclasses."""

    #: Of its chapter in a report.
    heading: ClassVar[str]
    #: Whether its findings answer a question, and so come before those that describe a curve.
    answers: ClassVar[bool] = False
    #: Whether its tables come before those of the results that it was made from.
    leads: ClassVar[bool] = False
    #: Whether a report page, which has room, shows the whole listing.
    full_on_page: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        for base in cls.__dict__.get("__orig_bases__", ()):
            for presented in get_args(base):
                _PRESENTERS[presented] = cls

    def __init__(self, result: R) -> None:
        self.result = result

    def findings(self) -> list[str]:
        """The few sentences that a reader should see first."""
        return []

    def blocks(self, full: bool) -> list[Block]:
        """The tables and remarks that follow them."""
        raise NotImplementedError

    def tables(self, full: bool) -> list[Table]:
        """For CSV."""
        return [block for block in self.blocks(full) if isinstance(block, Table)]

    def methods(self) -> Sentences:
        """For the methods paragraph. `[@key]` cites one of the references."""
        yield from ()

    def curves(self) -> Any:
        """The curves that `plot_roc` draws for it, if any."""
        return None

    def marked_slopes(self) -> tuple[Sequence[float], str] | None:
        """Slopes whose optimal points belong on the ROC figure, and their rule."""
        return None

    def marked_cutoffs(self) -> Result | None:
        """The result, if its cutoffs belong on the ROC figure."""
        return None

    def pictures(self, axes: str) -> list[Picture]:
        """Its figures, besides that of the curves."""
        return []

    def traces(self, confidence_level: float) -> list[Trace]:
        """The coordinates that `--curves` writes."""
        return []

    def _all(self, full: bool) -> list[Block]:
        return [*self.findings(), *self.blocks(full), *map(str, self.result.notes)]

    def text(self, full: bool) -> str:
        return as_text(self._all(full))

    def html(self) -> str:
        return as_html(self._all(False))


def presenter_of(result: Any) -> Presenter[Any]:
    for kind in type(result).__mro__:
        if kind in _PRESENTERS:
            return _PRESENTERS[kind](result)
    raise DataError(
        f"Expected a result, as from bml.fit, bml.compare or bml.mrmc, not {type(result).__name__}."
    )
