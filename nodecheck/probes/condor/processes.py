"""Finds the daemons of this installation. A job's command line is never read: that can block."""

import os
import re
import time
from contextlib import suppress
from typing import Optional

from nodecheck.condor.addresses import parse_address
from nodecheck.condor.knobs import Config
from nodecheck.model.facts import NotApplicable
from nodecheck.model.probe import probe
from nodecheck.model.record import Record, replace
from nodecheck.model.request import Mode, Request
from nodecheck.probes.condor.startd_config import read_address
from nodecheck.system.files import process_ids, read_text
from nodecheck.system.mounts import processes_are_hidden
from nodecheck.system.parent import local_name_of, parent_startd

_RESAMPLES, _RESAMPLE_SECONDS = 4, 0.25
_MASTERS_SOCKET = re.compile(r"sock=master_(\d+)_")


class Process(Record):
    pid: int
    name: str
    parent: int
    uid: int  # the real one: daemons that root starts keep 0
    started: float
    frozen: str = ""  # "signal", or the file that thaws its cgroup


class Daemons(Record):
    time: float
    master: Optional[Process] = None
    startd: Optional[Process] = None
    procd: Optional[Process] = None
    shared_port: Optional[Process] = None
    startd_address: str = ""
    startd_configured: float = 0  # when it last read its configuration, and rewrote its address
    hidden: bool = False  # /proc shows this account only its own processes
    had_a_procd: bool = True  # this master has started one
    startds_children: tuple[str, ...] = ()  # their names, for those who look for the hook
    parents_address: str = ""  # of the startd that runs this hook, which may be one of several

    @property
    def name_at_the_start(self) -> str:
        """The host's, as the startd knows it."""
        address = parse_address(self.contact)
        return address.alias if address else ""

    @property
    def contact(self) -> str:
        return self.parents_address or self.startd_address


@probe(deadline=5, quick=True)
def find_daemons(request: Request, config: Config) -> Daemons:
    """HTCondor's processes"""
    if request.mode is Mode.PREFLIGHT:
        raise NotApplicable("preflight needs no running daemon")
    daemons = _sample(config)
    # A daemon is briefly gone while it restarts, and briefly stopped under a debugger.
    for _ in range(_RESAMPLES):
        if _is_settled(daemons, config):
            break
        time.sleep(_RESAMPLE_SECONDS)
        daemons = _sample(config)
    return daemons


def _is_settled(daemons: Daemons, config: Config) -> bool:
    processes = (daemons.master, daemons.startd, daemons.procd, daemons.shared_port)
    procd_awaited = daemons.startd and not daemons.procd and config.flag("USE_PROCD", True)
    return not procd_awaited and not any(process.frozen for process in processes if process)


def _sample(config: Config) -> Daemons:
    address_file = config.text("STARTD_ADDRESS_FILE")
    address = read_address(address_file)
    startd = _find_named(parent_startd().pid, "condor_startd")
    master = _find_named(startd.parent, "condor_master") if startd else _find_master(config)
    found = Daemons(time.time(), startd_address=address, parents_address=parent_startd().address)
    with suppress(OSError):
        found = replace(found, startd_configured=os.stat(address_file).st_mtime)
    if not master and not startd and processes_are_hidden():
        return replace(found, hidden=True)
    family = _children(master, config) if master else {}
    startd = startd or family.get("condor_startd")
    if not startd and not master and address:
        startd = _find_ours("condor_startd")  # started by hand, or outliving its master
    procd = family.get("condor_procd") or (startd and _children(startd, config).get("condor_procd"))
    shared_port = family.get("condor_shared_p")
    if startd and not parent_startd().pid:
        found = replace(found, startds_children=tuple(_children(startd, config)))
    if master and not procd:
        had_a_procd = _made_since(config.text("PROCD_ADDRESS"), master.started)
        found = replace(found, had_a_procd=had_a_procd)
    return replace(found, master=master, startd=startd, procd=procd, shared_port=shared_port)


def _made_since(path: str, time: float) -> bool:
    with suppress(OSError):
        return os.stat(path).st_ctime > time - 1
    return False


def _find_master(config: Config) -> Optional[Process]:
    address = read_address(config.text("MASTER_ADDRESS_FILE"))
    own_socket = _MASTERS_SOCKET.search(address)
    master = _find_named(own_socket[1], "condor_master") if own_socket else None
    if config.doubt or config.unreadable:  # the master may have another LOG than we read
        return master or _find_ours("condor_master")
    return master if own_socket else _find_ours("condor_master", config.text("LOG"))


def _find_ours(name: str, working_folder: str = "") -> Optional[Process]:
    """The daemon that belongs to no job, container or other installation."""
    named = filter(None, (_find_named(pid, name) for pid in process_ids()))
    return next((process for process in named if _is_ours(process, working_folder)), None)


def _is_ours(process: Process, log: str) -> bool:
    if belongs_to_a_job(process) or _namespace_depth(process.pid) > _namespace_depth(os.getpid()):
        return False
    try:
        return not log or os.readlink(f"/proc/{process.pid}/cwd") == os.path.realpath(log)
    except OSError:  # only root may see that daemons work in their LOG
        return not os.path.exists(log) or process.uid in (0, os.stat(log).st_uid)


def belongs_to_a_job(process: Process) -> bool:
    parent = find_process(process.parent)
    while parent and parent.name != "condor_starter":
        parent = find_process(parent.parent)
    return parent is not None


def _namespace_depth(pid: int) -> int:
    return len(_status_field(pid, "NSpid"))


def children_of(parent: Process) -> list[Process]:
    listed = f"/proc/{parent.pid}/task/{parent.pid}/children"
    pids = map(int, read_text(listed).split()) if os.path.exists(listed) else process_ids()
    return [one for one in map(find_process, pids) if one and one.parent == parent.pid]


def _children(parent: Process, config: Config) -> dict[str, Process]:
    return {one.name: one for one in children_of(parent) if not _is_a_second_startd(one, config)}


def _is_a_second_startd(process: Process, config: Config) -> bool:
    is_one_of_several = process.name == "condor_startd" and len(config.startds) > 1
    return is_one_of_several and "STARTD" in config.startds and bool(local_name_of(process.pid))


def _find_named(pid: object, name: str) -> Optional[Process]:
    if not str(pid).isdecimal() or read_text(f"/proc/{pid}/comm") != f"{name}\n":
        return None
    return find_process(int(str(pid)))


def find_process(pid: int) -> Optional[Process]:
    head, _, tail = read_text(f"/proc/{pid}/stat").rpartition(")")
    fields, uids = tail.split(), _status_field(pid, "Uid")
    if not fields or not uids or fields[0] in "ZX":
        return None
    age = time.clock_gettime(time.CLOCK_BOOTTIME) - int(fields[19]) / os.sysconf("SC_CLK_TCK")
    frozen = "signal" if fields[0] in "Tt" else _freezer(pid)
    name = head.partition("(")[2]
    return Process(pid, name, int(fields[1]), int(uids[0]), time.time() - age, frozen)


def _status_field(pid: int, name: str) -> list[str]:
    found = re.search(rf"^{name}:(.*)", read_text(f"/proc/{pid}/status"), re.MULTILINE)
    return found[1].split() if found else []


def cgroup_folder(pid: object, controller: str) -> str:
    """Where the process's cgroup is: that of a version 1 controller, else the unified one."""
    lines = [line.split(":", 2) for line in read_text(f"/proc/{pid}/cgroup").splitlines()]
    paths = {name: line[2] for line in lines if len(line) == 3 for name in line[1].split(",")}
    path = f"/{controller}{paths[controller]}" if controller in paths else paths.get("", "")
    return f"/sys/fs/cgroup{path}".rstrip("/")


def _freezer(pid: int) -> str:
    folder = cgroup_folder(pid, "freezer")
    if "frozen 1" in read_text(f"{folder}/cgroup.events"):
        return f"{folder}/cgroup.freeze"
    return f"{folder}/freezer.state" if "FROZEN" in read_text(f"{folder}/freezer.state") else ""
