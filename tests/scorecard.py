"""`make scorecard`: the fault table, beside what HTCondor's own tools said of the same nodes."""

import argparse
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from cases import all_cases
from cases.case import Case, diagnose, mismatch, stage
from testpool import roots
from testpool.confinement import MOST_POOLS
from testpool.pool import Pool

ABLE = r"\b[1-9]\d* (are able to run|slots? match\w* and \w+ willing)"


class Score(NamedTuple):
    case: Case
    version: str
    right: bool
    listed: bool = False  # by condor_status
    able: bool = False  # to run the job, by condor_q -better-analyze

    def __str__(self):
        flags = (self.right, self.listed, self.able)
        words = ["yes" if flag else "no" for flag in flags] + [self.version, self.case.status]
        if not self.case.is_fault:
            words[1:3] = "--"
        return "".join(f"{word:7}" for word in words) + self.case.name


def play(case, version):
    with Pool(version) as pool:
        stage(case, pool)
        right = not mismatch(case, diagnose(case, pool))
        if not case.is_fault or pool.cm.run("pgrep condor_schedd").returncode:
            return Score(case, version, right)
        listed = bool(pool.advertised("Name"))
        # With the negotiator stopped, the job stays idle for long enough to be analysed.
        pool.cm.sh("pkill -STOP condor_negotiat; condor_rm -all || true")
        waiting = pool.submit(case.submit)
        analysis = pool.cm.run(f"condor_q -better-analyze {waiting}", "alice").stdout
        return Score(case, version, right, listed, bool(re.search(ABLE, analysis)))


def summary(scores):
    faults = [score for score in scores if score.case.status == "fail"]
    warnings = [score for score in scores if score.case.status == "warn"]
    harmless = [score for score in scores if score.case.status in ("ok", "skip")]
    rows = [
        ("Faults found and named", faults, "right"),
        ("  of them, still listed by condor_status", faults, "listed"),
        ("  of them, able to run the job by -better-analyze", faults, "able"),
        ("Warnings given, with no failure", warnings, "right"),
        ("Look-alikes passed", harmless, "right"),
    ]
    for title, group, field in rows:
        yield f"{title:52}{sum(getattr(score, field) for score in group):4} of {len(group)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "words", nargs="?", default="", help="only rows whose name or check has this"
    )
    words = parser.parse_args().words
    if reason := roots.why_unavailable():
        sys.exit(f"No scorecard: {reason}.")
    playable = (case for case in all_cases() if not case.needs_kvm)
    cases = [case for case in playable if words in f"{case.check} {case.name}"]
    rows = [(case, version) for case in cases for version in case.versions]
    print("right  listed able   on     wants  case")
    scores = []
    with ThreadPoolExecutor(MOST_POOLS) as players:
        for score in players.map(lambda row: play(*row), rows):
            scores.append(score)
            print(score, flush=True)
    print("", *summary(scores), sep="\n")
    sys.exit(not all(score.right for score in scores))


if __name__ == "__main__":
    main()
