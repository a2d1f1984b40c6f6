"""`make snapshots`: writes each report anew. It first takes the named rows of the fault table."""

import gzip
import sys
from concurrent.futures import ThreadPoolExecutor

from cases import all_cases
from cases.case import diagnose, masked_snapshot, mismatch, stage
from snapshots import FOLDER, expectation_of, replay
from testpool.confinement import MOST_POOLS
from testpool.pool import Pool


def take(case):
    with Pool(case.versions[-1]) as pool:
        stage(case, pool)
        assert not mismatch(case, diagnose(case, pool)), case.name
        taken = masked_snapshot(case, pool).encode()
    (FOLDER / f"{case.id}.json.gz").write_bytes(gzip.compress(taken, mtime=0))


with ThreadPoolExecutor(MOST_POOLS) as takers:
    list(takers.map(take, [one for one in all_cases() if one.id in sys.argv[1:]]))
for file in FOLDER.glob("*.json*"):
    expectation_of(file).write_text(replay(file).stdout)
