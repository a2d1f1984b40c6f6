"""`make test-hosts`: builds ahead of time what the tests boot, and drops what is outdated."""

import sys
from concurrent.futures import ThreadPoolExecutor

from testpool import roots, waits
from testpool.cache import CACHE, OF_THIS_CHECKOUT, run


def build(version):
    """Gives the layers that are this checkout's own."""
    return roots.layers(version)[0], waits.layer(version)


if reason := roots.why_unavailable():
    sys.exit(f"No test hosts: {reason}.")
print(f"Preparing test hosts in {CACHE} (some minutes, the first time)", flush=True)
with ThreadPoolExecutor() as builders:
    current = {layer.name for own in builders.map(build, roots.SUITES) for layer in own}
outdated = (
    one for one in OF_THIS_CHECKOUT.iterdir() if one.name.removesuffix(".lock") not in current
)
run("rm", "-rf", *outdated)
