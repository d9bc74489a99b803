"""Several endpoints of one study."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from binormal_ml.data.design import Design
from binormal_ml.readers.results import MRMC
from binormal_ml.results import Columns, Note, NoteKind, Result, stacked


@dataclass(frozen=True, eq=False, repr=False)
class MRMCSweep(Result):
    """An analysis for each of several indices or endpoints. It is a sequence of `MRMC`."""

    kind = "mrmc_sweep"
    results: tuple[MRMC, ...]

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, place: int) -> MRMC:
        return self.results[place]

    def __iter__(self) -> Iterator[MRMC]:
        return iter(self.results)

    @property
    def design(self) -> Design:
        return self.results[0].design

    @property
    def notes(self) -> tuple[Note, ...]:
        return tuple(
            dict.fromkeys(
                note
                for result in self.results
                for note in result.notes
                if note.kind != NoteKind.REMARK
            )
        )

    def columns(self) -> Columns:
        """A row for each difference in each index; with one modality, for each mean."""
        rows = []
        for result in self.results:
            overall = {"overall_pvalue": result.pvalue} if len(result.pairs) > 1 else {}
            rows += [test.columns() | overall for test in result.differences]
        return stacked(rows or [result.mean_columns() for result in self.results])

    def facts(self) -> dict[str, Any]:
        return {"results": self.results}


def analyses_of(result: MRMC | MRMCSweep) -> tuple[MRMC, ...]:
    return result.results if isinstance(result, MRMCSweep) else (result,)


def with_curves(results: Sequence[MRMC]) -> MRMC:
    """The analysis whose curves stand for the study."""
    return next((each for each in results if each.decisions is None), results[0])


def with_decisions(results: Sequence[MRMC]) -> MRMC:
    """The analysis whose operating points do: if possible, one that includes the algorithm."""
    return max(results, key=lambda r: (r.decisions is not None, len(r.readings.modalities)))
