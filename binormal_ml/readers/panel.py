"""A study's readings as a modality × reader table, whose cells hold only the cases read there."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.curves.polyline import placements
from binormal_ml.data import checks
from binormal_ml.data.cases import Cases
from binormal_ml.data.design import Design, cases_in, linked_blocks
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError
from binormal_ml.resampling.variants import require_room
from binormal_ml.results import Note, NoteKind

#: In place of a reader's number, for a standalone algorithm.
ALGORITHM = -1
_SHORT_SCALE = 11
_CLASSES = ("negative", "positive")


@dataclass(frozen=True, eq=False)
class Cell:
    """What one reader said in one modality. `cases` is sorted, and the other arrays follow it."""

    modality: int
    reader: int
    cases: Integers
    truth: Booleans
    categories: Integers
    clusters: Integers | None
    #: Its counts may lack a class.
    tallied: Ratings

    @property
    def name(self) -> str:
        return self.tallied.name

    @cached_property
    def rows(self) -> Cases:
        cluster = (
            None if self.clusters is None else np.unique(self.clusters, return_inverse=True)[1]
        )
        return Cases(self.truth, self.categories[np.newaxis], np.ones(len(self.truth)), cluster)

    @cached_property
    def ratings(self) -> Ratings:
        if self.clusters is None:
            return self.tallied
        return replace(self.tallied, clustered_cases=self.rows)

    @property
    def scores(self) -> Floats:
        """Each reading's placement value or, in a cell of decisions on one class, its success."""
        if not self.tallied.class_sizes.all():
            return (self.categories == self.truth).astype(np.float64)
        return placements(self.tallied.counts)[1].ravel()[self.table_places]

    @cached_property
    def units(self) -> Integers:
        """The independent things that it rests on: cases, or clusters."""
        return self.cases if self.clusters is None else np.unique(self.clusters)

    @cached_property
    def table_places(self) -> Integers:
        """Each reading's place in the flattened (class, category) counts."""
        return self.truth * self.tallied.counts.shape[1] + self.categories

    def by_unit(self, values: Floats) -> Floats:
        """Sum (figures, readings) values within each of `units`."""
        if self.clusters is None:
            return values
        return np.array([np.bincount(self.rows.cluster, row) for row in values])  # type: ignore[arg-type]

    def only(self, kept: Booleans) -> Self:
        shape = self.tallied.counts.shape
        counts = np.bincount(self.table_places[kept], minlength=2 * shape[1]).reshape(shape)
        return replace(
            self,
            cases=self.cases[kept],
            truth=self.truth[kept],
            categories=self.categories[kept],
            clusters=None if self.clusters is None else self.clusters[kept],
            tallied=replace(self.tallied, counts=counts.astype(np.float64)),
        )


@dataclass(frozen=True, eq=False)
class Panel:
    """A standalone algorithm is a modality with one cell, which belongs to no reader."""

    modalities: tuple[str, ...]
    readers: tuple[str, ...]
    cells: tuple[Cell, ...]
    #: Of every case in the study, whether or not a cell has it.
    truth: Booleans
    #: Each modality's name in the data.
    conditions: tuple[str, ...]
    standalone: str | None = None
    #: How the study was understood.
    notes: tuple[Note, ...] = ()

    @cached_property
    def places(self) -> Integers:
        """The cell of each modality and reader, or −1. An algorithm's stands beside each reader."""
        places = np.full((len(self.modalities), len(self.readers)), -1)
        for place, cell in enumerate(self.cells):
            places[cell.modality, slice(None) if cell.reader == ALGORITHM else cell.reader] = place
        return places

    @property
    def present(self) -> Booleans:
        return self.places >= 0

    @cached_property
    def is_algorithm(self) -> Booleans:
        """For each modality."""
        alone = [cell.modality for cell in self.cells if cell.reader == ALGORITHM]
        return np.isin(np.arange(len(self.modalities)), alone)

    @cached_property
    def sizes(self) -> Integers:
        """The number of cells in each modality."""
        return np.bincount([cell.modality for cell in self.cells], minlength=len(self.modalities))

    def means(self, values: Floats) -> Floats:
        """From a last axis of cells to one of modalities."""
        return np.nanmean(self.table(values), axis=-1)

    def reader_of(self, cell: Cell) -> str | None:
        """An algorithm has no reader's name, and nor has a lone reader."""
        return None if cell.reader == ALGORITHM else self.readers[cell.reader] or None

    @cached_property
    def cases(self) -> Integers:
        return cases_in([cell.cases for cell in self.cells])

    @cached_property
    def classes(self) -> tuple[int, ...]:
        """Those that it has readings of."""
        return tuple(np.flatnonzero(sum(cell.tallied.class_sizes for cell in self.cells)).tolist())

    @cached_property
    def fewest_units(self) -> Floats:
        """For each modality, the different clusters, and under them cases, in its smaller class."""
        sizes = np.zeros((2, len(self.modalities), len(self.classes)))
        for i in range(len(self.modalities)):
            cells = self.cells_of(i)
            truth = self.truth[cases_in([cell.cases for cell in cells])]
            for k, group in enumerate(self.classes):
                sizes[:, i, k] = np.count_nonzero(truth == group)
                if self.clustered:
                    own = [cell.clusters[cell.truth == group] for cell in cells]  # type: ignore[index]
                    sizes[0, i, k] = len(np.unique(np.concatenate(own)))
        return sizes.min(axis=-1)

    @cached_property
    def cell_sizes(self) -> Floats:
        """For each cell, the units in its smaller class, and under them all its cases."""
        units = np.array([cell.ratings.units for cell in self.cells])[:, self.classes]
        return np.array([units.min(axis=1), [len(cell.cases) for cell in self.cells]])

    def usable(self, classes: tuple[int, ...]) -> Self:
        """For an index that depends on these classes: the cells that have them, with notes."""
        panel = self if len(classes) > 1 else self.of_cases(self.truth == classes[0])
        kind, notes = " and ".join(_CLASSES[group] for group in classes), list(self.notes)
        fewest = np.reshape([cell.ratings.units for cell in panel.cells], (-1, 2))[:, classes].min(
            axis=1
        )
        unit = "cluster" if self.cells and self.clustered else "case"
        for count, text in enumerate(
            (
                "lacks a class, and so is left out",
                f"has a class of one {unit}, which adds no variance",
            )
        ):
            if names := [panel.cells[i].name for i in np.flatnonzero(fewest == count)]:
                notes.append(Note(NoteKind.SMALL_SAMPLE, f"{checks.listed(names)} {text}."))
        if not fewest.all():
            panel = panel._with_cells([panel.cells[i] for i in np.flatnonzero(fewest)])
        for name, size in zip(panel.modalities, panel.sizes, strict=True):
            if not size:
                raise DataError(
                    f"{name!r} has no reader with {kind} cases. Leave it out (--condition), or ask "
                    "for a sensitivity or a specificity, which needs only one class."
                )
        if (few := panel.fewest_units[0] < 2).any():
            raise DataError(
                f"{panel.modalities[few.argmax()]!r} has a class of one {unit}, which gives no "
                "variance. Ask for the sensitivity or the specificity of the other class."
            )
        return panel if len(notes) == len(self.notes) else replace(panel, notes=tuple(notes))

    def paired(self, places: Iterable[int]) -> PairedRatings:
        """Some cells case by case, for resampling them together."""
        cells = [self.cells[place] for place in places]
        rows = cases_in([cell.cases for cell in cells])
        remedy = 'Use covariance="jackknife" (--jackknife) with a fitted model, or select fewer.'
        require_room(len(cells) * len(rows), "For the bootstrap, sets of readings × cases", remedy)
        categories, cluster = np.full((len(cells), len(rows)), -1, np.int32), np.zeros_like(rows)
        for i, cell in enumerate(cells):
            read = np.searchsorted(rows, cell.cases)
            categories[i, read] = cell.categories
            cluster[read] = 0 if cell.clusters is None else cell.clusters
        clusters = np.unique(cluster, return_inverse=True)[1] if self.clustered else None
        cases = Cases(self.truth[rows], categories, np.ones(len(rows)), clusters)
        return PairedRatings(tuple(cell.ratings for cell in cells), cases)

    @property
    def clustered(self) -> bool:
        return self.cells[0].clusters is not None

    @cached_property
    def units(self) -> Integers:
        return cases_in([cell.units for cell in self.cells])

    @cached_property
    def blocks(self) -> list[list[int]]:
        """The cells, in blocks that share no case or cluster."""
        return linked_blocks([cell.units for cell in self.cells])

    @cached_property
    def design(self) -> Design:
        cases = {
            (self.modalities[cell.modality], self.readers[cell.reader]): cell.cases
            for cell in self.cells
            if cell.reader != ALGORITHM
        }
        return Design.of(cases, self.standalone)

    @cached_property
    def yes_or_no(self) -> Booleans:
        """For each modality, whether its readings are decisions and not ratings.

        Two numbers other than 0 and 1 may be two points of a short scale that the others share.
        """
        seen: list[set[object]] = [set() for _ in self.modalities]
        for cell in self.cells:
            seen[cell.modality].update(cell.tallied.scale.levels[: _SHORT_SCALE + 1].tolist())
        most = max(map(len, seen))
        apart = most <= 2 or most > _SHORT_SCALE
        coded = [levels <= {0, 1} or all(isinstance(x, str) for x in levels) for levels in seen]
        return np.array([len(s) <= 2 and (c or apart) for s, c in zip(seen, coded, strict=True)])

    def cells_of(self, modality: int) -> list[Cell]:
        return [cell for cell in self.cells if cell.modality == modality]

    def tally(self, cells: Sequence[Cell]) -> list[int]:
        """Readings of each class; or for one class, those that were right and all of them."""
        sizes = np.sum([cell.tallied.class_sizes for cell in cells], axis=0).astype(int).tolist()
        if len(self.classes) > 1:
            return sizes
        [group] = self.classes
        return [sum(int(cell.tallied.counts[group, group]) for cell in cells), sizes[group]]

    def operating_points(self) -> Floats:
        """The (modalities, readers, 2) FPF and TPF of cells that hold decisions; otherwise NaN."""
        points = np.full((2, len(self.cells)), np.nan)
        for place, cell in enumerate(self.cells):
            if self.yes_or_no[cell.modality] and cell.tallied.class_sizes.all():
                points[:, place] = cell.tallied.counts[:, -1] / cell.tallied.class_sizes
        return np.moveaxis(self.table(points), 0, -1)

    def table(self, values: Floats) -> Floats:
        """From a last axis of cells to (…, modalities, readers), with NaN where there is none."""
        return np.where(self.present, values[..., self.places], np.nan)

    def of_cases(self, kept: Booleans) -> Self:
        """Only these cases, and the readers who read some of them."""
        masks = [(cell, kept[cell.cases]) for cell in self.cells]
        return self._with_cells([cell.only(mask) for cell, mask in masks if mask.any()])

    def of_readers(self, names: Iterable[str]) -> Self:
        kept = set(names)
        return self._with_cells(
            [c for c in self.cells if c.reader == ALGORITHM or self.readers[c.reader] in kept]
        )

    def _with_cells(self, cells: Sequence[Cell]) -> Self:
        used = sorted({cell.reader for cell in cells} - {ALGORITHM})
        if len(used) < len(self.readers):
            number = {old: new for new, old in enumerate(used)} | {ALGORITHM: ALGORITHM}
            cells = [replace(cell, reader=number[cell.reader]) for cell in cells]
        return replace(self, readers=tuple(self.readers[j] for j in used), cells=tuple(cells))

    def without_algorithm(self) -> Self:
        cells = tuple(replace(cell, modality=cell.modality - 1) for cell in self.cells[1:])
        names = self.conditions[1:]
        return replace(self, modalities=names, conditions=names, cells=cells, standalone=None)

    def with_algorithm_as_readers(self) -> Self:
        """The algorithm's cell repeated for each reader, for sums that run over readers."""
        cells = [
            replace(self.cells[place], reader=reader)
            for (_, reader), place in np.ndenumerate(self.places)
            if place >= 0
        ]
        return replace(self, cells=tuple(cells))

    @classmethod
    def side_by_side(cls, parts: Sequence["Panel"]) -> "Panel":
        """Parts of one study, with the modalities of each after those of the one before."""
        readers = tuple(dict.fromkeys(name for part in parts for name in part.readers))
        number, count = {name: j for j, name in enumerate(readers)}, len(parts[0].modalities)
        cells = [
            replace(
                cell,
                modality=i * count + cell.modality,
                reader=ALGORITHM if cell.reader == ALGORITHM else number[part.readers[cell.reader]],
            )
            for i, part in enumerate(parts)
            for cell in part.cells
        ]
        modalities = parts[0].modalities * len(parts)
        return replace(parts[0], modalities=modalities, readers=readers, cells=tuple(cells))
