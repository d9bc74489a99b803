"""Compare the package with published, exact and legacy figures; exit with 1 on any miss."""

import argparse
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

import binormal_ml as bml
from validation import corrections, parity, planning, regression, resampling, small_samples, stress
from validation.calibration import study as calibration
from validation.costs import study as costs
from validation.formats import check_formats
from validation.parity.check import HEADING, Check
from validation.readers import study as readers


def _folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text)


def _options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m validation", description=__doc__)
    corpus = "also single.jsonl, paired.jsonl, peers.json and the studies' CSV files in DIR"
    parser.add_argument("--corpus", type=_folder, metavar="DIR", help=corpus)
    formats = "also read the older programs' files in DIR (needs --corpus)"
    parser.add_argument("--formats", type=_folder, metavar="DIR", help=formats)
    parser.add_argument("--stress", action="store_true", help="also fit 145,000 random tables")
    levels = "also simulate intervals and tests, the next three included"
    parser.add_argument("--calibration", action="store_true", help=levels)
    parser.add_argument("--readers", action="store_true", help="also simulate reader studies")
    parser.add_argument("--costs", action="store_true", help="also simulate costs and cutoffs")
    few = "also simulate margins, subgroups, fixed cutoffs and near-perfect tests"
    parser.add_argument("--small-samples", action="store_true", help=few)
    without = "simulate with one of the package's own corrections switched off"
    parser.add_argument("--without", choices=list(corrections.NEUTRAL), help=without)
    parser.add_argument("--quick", action="store_true", help="only a part of those simulations")
    parser.add_argument("--planning", action="store_true", help="also simulate planned studies")
    short_cuts = "also compare the quick jackknife and bootstrap with refitting in full"
    parser.add_argument("--resampling", action="store_true", help=short_cuts)
    parser.add_argument("--regression", action="store_true", help="also simulate regressions")
    options = parser.parse_args(arguments)
    if options.formats and not options.corpus:
        parser.error("--formats compares its files with the studies, so it needs --corpus")
    options.readers |= options.calibration
    options.costs |= options.calibration
    options.small_samples |= options.calibration
    return options


def main(arguments: Sequence[str] | None = None) -> int:
    options, verdicts = _options(arguments), []
    sections = list(parity.sections(options.corpus))
    sections.append(("Power and sample size", planning.checks(options.corpus)))
    if options.formats:
        claims = check_formats(options.formats, options.corpus)
        sections.append(("File formats", (Check(claim, not held, 0) for claim, held in claims)))
    print(HEADING)
    with warnings.catch_warnings():
        # The tables include degenerate and reversed ones on purpose.
        warnings.simplefilter("ignore", bml.DegenerateWarning)
        warnings.simplefilter("ignore", bml.DirectionWarning)
        for title, checks in sections:
            print(title, flush=True)
            for check in checks:
                print(check)
                verdicts += [] if check.tolerance is None else [check.missed]
    print(f"\n{len(verdicts)} comparisons, {sum(verdicts)} missed.")
    if not options.corpus:
        print("Not run: real tables, pROC, MRMCaov and multi-reader results, which need --corpus.")
    if options.without:
        corrections.switch_off(options.without)
    verdicts.append(options.small_samples and not small_samples.run(options.quick))
    verdicts.append(options.resampling and not resampling.run())
    sturdy = not options.stress or stress.run()
    calibrated = not options.calibration or calibration.run(options.quick)
    verdicts.append(options.readers and not readers.run(options.quick))
    verdicts.append(options.planning and not planning.run(options.corpus))
    verdicts.append(options.regression and not regression.run())
    verdicts.append(options.costs and not costs.run(options.quick))
    return int(any(verdicts) or not sturdy or not calibrated)


if __name__ == "__main__":
    sys.exit(main())
