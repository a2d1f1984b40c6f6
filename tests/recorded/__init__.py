"""The facts that a real node gave for each row of the fault table. `make record` takes them."""

import gzip
import json
from pathlib import Path

FOLDER = Path(__file__).parent


def file_of(case):
    return FOLDER / f"{case.id}.json.gz"


def record(case, pool):
    """A snapshot, without the parts that a replay does not read."""
    taken = json.loads(pool.ep.sh(f"{case.environment} nodecheck snapshot {case.options} -"))
    facts = json.dumps(taken | {"logs": {}, "findings": {}, "versions": {}})
    file_of(case).write_bytes(gzip.compress(facts.encode(), mtime=0))


def recording_of(case):
    return gzip.decompress(file_of(case).read_bytes())
