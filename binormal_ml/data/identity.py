"""Which cases a result rests on, so that two results from the same cases are never taken as
independent samples."""

from dataclasses import dataclass

from binormal_ml.data import checks
from binormal_ml.data.cases import digest_of
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings


@dataclass(frozen=True, eq=False)
class Identity:
    """The ratings themselves or, for a saved fit, digests of them."""

    ratings: Ratings | PairedRatings | None = None
    saved_digests: frozenset[str] = frozenset()

    def digests(self) -> frozenset[str]:
        """Of each condition's counts, its set of case ids and the cases that it shares."""
        if self.ratings is None:
            return self.saved_digests
        found = set()
        for ratings in (self.ratings, *self.ratings.conditions):
            if ratings.case_ids is not None:
                found.add(digest_of("\n".join(sorted(_ids(ratings)))))
        for condition in self.ratings.conditions:
            found.add(digest_of(condition.counts))
            if condition.origin is not None and condition.case_ids is None:
                found.add(condition.origin.digest)
        return frozenset(found)

    def overlap(self, other: "Identity") -> str:
        """Why the two share cases; empty if nothing shows that they do."""
        first, second = self.ratings, other.ratings
        if first is None or second is None:
            shared = self.digests() & other.digests()
            return "they were fitted to the same cases or case ids" if shared else ""
        if first is second:
            return "they are two analyses of the same ratings"
        if first.case_ids is not None and second.case_ids is not None:
            common = sorted(_ids(first) & _ids(second))
            return f"case ids {checks.listed(common, 5)} overlap" if common else ""
        origins = [ratings.conditions[0].origin for ratings in (first, second)]
        if origins[0] and origins[1] and origins[0].digest == origins[1].digest:
            return "their truths are the same sequence, as in readings of the same cases"
        return ""


def _ids(ratings: Ratings | PairedRatings) -> set[str]:
    assert ratings.case_ids is not None
    return set(map(checks.label_text, ratings.case_ids.tolist()))
