"""Connects to each startd from here, as the schedd would."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from enum import Enum

from nodecheck.condor.addresses import parse_address
from nodecheck.condor.hosts import is_ip
from nodecheck.condor.knobs import Config
from nodecheck.model.facts import NoFact
from nodecheck.model.record import Record
from nodecheck.pool.nodes import Node
from nodecheck.probes.condor.tools import run_tool, was_refused
from nodecheck.probes.network.collectors import connect
from nodecheck.probes.network.routes import drops_large_packets
from nodecheck.system.programs import find_program

AT_ONCE, PATIENCE_SECONDS = 32, 5


class Reachability(Enum):
    REACHED = "reached"
    UNREACHABLE = "unreachable"
    SILENT = "silent"  # the port is open, and the startd does not answer
    INCONCLUSIVE = "inconclusive"


class Reach(Record):
    outcome: Reachability
    detail: str = ""  # an error's name, or why nothing can be said
    host: str = ""
    port: int = 0
    brokered: bool = False  # by CCB, so that it is not meant to be reached


def reach_all(
    nodes: Sequence[Node], timeout: float, progress: Callable[[int, int], None]
) -> dict[str, Reach]:
    """By node name. Those not tried within `timeout` seconds are inconclusive."""
    end = time.monotonic() + timeout
    patience = min(PATIENCE_SECONDS, timeout / 2.5)
    threads = ThreadPoolExecutor(AT_ONCE)
    try:
        listed = (node for node in nodes if node.listed)
        tasks = {threads.submit(_reach, node.address, patience, end): node.name for node in listed}
        for done, _ in enumerate(as_completed(tasks), 1):
            progress(done, len(tasks))
        return {name: task.result() for task, name in tasks.items()}
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _reach(text: str, patience: float, end: float) -> Reach:
    address = parse_address(text) if text.startswith("<") and text.isprintable() else None
    if not address or not is_ip(address.endpoint.host):
        return Reach(Reachability.INCONCLUSIVE, "its ad has no usable address")
    if address.brokered:
        why = "it is behind CCB, and connects outward when asked"
        return Reach(Reachability.INCONCLUSIVE, why, brokered=True)
    if time.monotonic() + 2 * patience > end:
        return Reach(Reachability.INCONCLUSIVE, "there was no time to try it; raise --timeout")
    host, port = address.endpoint.host, address.endpoint.port
    if error := connect(address.endpoint, patience):
        return Reach(Reachability.UNREACHABLE, error, host, port)
    if drops_large_packets(address.endpoint, patience):
        return Reach(Reachability.UNREACHABLE, "EMSGSIZE", host, port)
    if not find_program("condor_status"):
        why = "its port is open; asking the startd needs condor_status"
        return Reach(Reachability.INCONCLUSIVE, why)
    # An open port shows only that the shared port daemon lives.
    try:
        said = run_tool(
            Config({}), "condor_status", "-direct", text, "-af", "Name", patience=patience
        )
    except TimeoutError:
        return Reach(Reachability.SILENT, "", host, port)
    except (OSError, NoFact) as error:
        return Reach(Reachability.INCONCLUSIVE, f"condor_status could not be run: {error}")
    answered = said.status == 0 or was_refused(said)
    return Reach(Reachability.REACHED if answered else Reachability.SILENT, "", host, port)
