"""Real files of the older programs are read, and agree with the same studies as CSV."""

from pathlib import Path

import numpy as np

from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files.reading import read

# The JAFROC sample is the Van Dyke study too.
_TWINS = {"vandyke": "vandyke.csv", "jafroc_roc": "vandyke.csv", "franken": "franken.csv"}


def check_formats(formats_dir: Path, studies_dir: Path) -> list[tuple[str, bool]]:
    """One (description, passed) for each check on each file."""
    paths = sorted(path for path in formats_dir.iterdir() if path.is_file())
    results = [] if paths else [(f"{formats_dir.name} holds files", False)]
    for path in paths:
        is_output = path.stem.endswith("_output")
        claim = f"{path.name} is {'refused as program output' if is_output else 'read'}"
        try:
            study = read(path)
            study.readings()
        except DataError as error:
            results.append((claim, is_output and "not its input" in str(error)))
            continue
        results.append((claim, not is_output))
        for prefix, twin in _TWINS.items():
            if path.name.startswith(prefix):
                claim = f"{path.name} has the counts of {twin} for every reader and condition"
                results.append((claim, _same_counts(study, read(studies_dir / twin))))
    return results


def _same_counts(first: Study, second: Study) -> bool:
    """Names differ between formats, so readers and conditions are matched by their order."""
    if (len(first.conditions), len(first.readers)) != (len(second.conditions), len(second.readers)):
        return False
    ours, theirs = (study.readings()[0].conditions for study in (first, second))
    return len(ours) == len(theirs) and all(
        np.array_equal(a.counts, b.counts) for a, b in zip(ours, theirs, strict=True)
    )
