"""Runs LBNL NHC and the imported settings on one test node, healthy and broken in many ways."""

import re
import sys
from pathlib import Path

from bench import copy_nhc
from nhc_rows import LINES, ROWS, SLOW_LINE, failing, import_lines, prepare
from nodecheck.settings.nhc.importing import import_settings
from testpool.pool import Pool

# With -a, it goes on after a failure.
NHC = "nhc -a -l - -c /run/marked.conf MARK_OFFLINE=0 NHC_RM=none < /dev/null 2>&1"


def count_the_sample(checkout):
    sample = re.sub(r"(?m)^#(?=\s+\* \|\|)", "", (checkout / "nhc.conf").read_text())
    before, _, rest = sample.partition("### TORQUE/Moab checks")
    general = before + rest[rest.index("### Other checks") :]
    for what, text in (("whole", sample), ("without its TORQUE and Moab section", general)):
        result = import_settings(text)
        tally = f"{len(result.names)} translated, {result.built_in} built in"
        print(f"NHC's sample, {what}: {tally}, {result.untranslated} not translated")


def failing_in_nhc(host, lines):
    host.write("/run/marked.conf", "".join(f"* || echo NEXT LINE\n{line}\n" for line in lines))
    _, *parts = host.run(NHC).stdout.split("NEXT LINE\n")
    assert len(parts) == len(lines), parts
    return {line for line, said in zip(lines, parts) if "Health check failed" in said}


def compare(host, lines, rows):
    """Healthy, and then with each row's fault. Gives the numbers of verdicts and of differences."""
    origins, differences = import_lines(host, lines), 0
    for broken, fault, repair in [("", ":", ":"), *rows]:
        host.sh(fault)
        theirs, ours = failing_in_nhc(host, lines), failing(host, origins)
        host.sh(repair)
        assert broken in theirs if broken else not theirs, f"after {fault}, NHC fails {theirs}"
        for line in sorted(theirs ^ ours):
            print(f"Only {'NHC' if line in theirs else 'nodecheck'} fails {line}\n  after {fault}")
        differences += len(theirs ^ ours)
    return len(lines) * (len(rows) + 1), differences


def main(checkout):
    count_the_sample(checkout)
    with Pool("25") as pool:
        copy_nhc(pool.ep, checkout)
        prepare(pool.ep)
        results = compare(pool.ep, LINES, ROWS), compare(pool.ep, [SLOW_LINE], [])
    verdicts, differences = map(sum, zip(*results))
    print(
        f"{len(LINES) + 1} lines, {len(ROWS)} faults: {differences} of {verdicts} verdicts differ"
    )
    return bool(differences)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
