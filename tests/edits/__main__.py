"""Play random edits on the DuckDB back end. A run that is cut off goes on where it was."""

import argparse
import gc
import itertools
import json
import sys
import time
from collections import Counter
from pathlib import Path

from tests.edits.story import story_of
from tests.edits.trial import EDITS, outcome_of


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.edits", description=__doc__)
    parser.add_argument("--edits", type=int, default=10_000, help="how many in all (default 10,000)")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop after this long")
    parser.add_argument(
        "--progress",
        type=Path,
        default=Path(".pytest_cache/edits.jsonl"),
        help="the seeds that have been played; delete it to start again",
    )
    parser.add_argument("--seed", type=int, help="print and play this one alone")
    options = parser.parse_args()
    if options.seed is not None:
        print(*story_of(options.seed, EDITS).events, sep="\n")
        counts, failure = outcome_of(options.seed)
        print(failure or dict(counts))
        return bool(failure)

    options.progress.parent.mkdir(parents=True, exist_ok=True)
    options.progress.touch()
    played = [json.loads(line) for line in options.progress.read_text().splitlines()]
    # A seed that failed is played again.
    passed = {each["seed"]: Counter(each["counts"]) for each in played if not each["failure"]}
    totals, failed, end = sum(passed.values(), Counter()), [], time.monotonic() + options.seconds
    gc.freeze()
    for seed in (seed for seed in itertools.count() if seed not in passed):
        if totals["edits"] + len(failed) * EDITS >= options.edits or time.monotonic() > end:
            break
        counts, failure = outcome_of(seed)
        with options.progress.open("a") as file:
            print(json.dumps({"seed": seed, "counts": counts, "failure": failure}), file=file)
        totals += counts
        if failure:
            failed.append(seed)
            print(f"Seed {seed} FAILED:\n{failure}", flush=True)
    print(*(f"{count:>7,} {what}" for what, count in sorted(totals.items())), sep="\n")
    print(f"{totals['edits']:,} of {options.edits:,} edits have passed. Failed seeds: {failed or 'none'}.")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
