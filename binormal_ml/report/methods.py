"""A methods paragraph for the analyses that were run, with its references."""

import re
from collections.abc import Sequence

from binormal_ml import __version__
from binormal_ml.report.presenters import presenter_of
from binormal_ml.report.references import REFERENCES
from binormal_ml.results import Result


def methods(results: Sequence[Result]) -> tuple[str, list[str]]:
    """The paragraph, and its references in the order of their numbers."""
    sentences = dict.fromkeys(text for result in results for text in presenter_of(result).methods())
    cited: dict[str, int] = {}

    def number(match: re.Match[str]) -> str:
        return f"[{cited.setdefault(match[1], len(cited) + 1)}]"

    text = " ".join([*sentences, f"Calculations used binormal-ml {__version__}."])
    text = re.sub(rf"\[@({'|'.join(REFERENCES)})\]", number, text)
    return text, [REFERENCES[key] for key in cited]
