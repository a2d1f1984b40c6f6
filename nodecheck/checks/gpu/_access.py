"""Names the one thing that keeps an account from a GPU, with the command that mends it."""

from typing import Optional

from nodecheck.condor.knobs import RESTART_PEACEFULLY, RESTART_STARTD
from nodecheck.model.finding import Finding
from nodecheck.model.kinds import NOTHING
from nodecheck.model.record import Record
from nodecheck.model.text import advice, listing, shell
from nodecheck.probes.gpu.as_root import RootView
from nodecheck.probes.gpu.survey import GpuSurvey
from nodecheck.system.permissions import Barrier

DEVICE_CODES = {"device-closed": "Let condor and the jobs' accounts open the device files."}
WRONG_LIBRARY_CODES = {"wrong-library": "Remove the stray copy, or reinstall the driver."}
LIBRARY_CODES = {
    "unreadable": "Let all accounts read the file.",
    "login-only": "Give HTCondor and its jobs the paths or variables that only a login shell has.",
}


class Obstruction(Record):
    code: str
    why: str
    remedy: str


NO_UVM = Obstruction(
    "no-uvm",
    "/dev/nvidia-uvm is missing or out of date, and only root can create it",
    advice(
        "Create it, and have that done at each boot",
        "nvidia-modprobe --unified-memory --create-nvidia-device-file=0",
    ),
)


def closed_nodes(account: str, nodes: list[Barrier]) -> Obstruction:
    mode, group, paths = nodes[0].mode, nodes[0].group, [node.path for node in nodes]
    why = f"user {account} may not open {listing(paths, 3)} (mode {mode:o}, group {group})"
    if mode & 0o006 == 0o006:
        note = "The mode allows it, so a device cgroup or a security module refuses"
        remedy = advice(note, "systemctl show condor -p DevicePolicy -p PrivateDevices")
    elif mode & 0o060 == 0o060 and group not in ("root", "condor"):  # no group for jobs
        note = "Add every account that runs jobs; the daemons read groups when they start"
        remedy = advice(note, shell("usermod -aG {} {}", group, account), RESTART_PEACEFULLY)
    else:
        open_all = shell("chmod a+rw" + " {}" * len(paths), *paths)
        remedy = advice("Open it, and make that last with a udev rule", open_all)
    return Obstruction("device-closed", why, remedy)


def absent_nodes(paths: list[str]) -> Obstruction:
    why = f"the driver is loaded, but there is no {listing(paths, 3)}"
    remedy = advice("As root, this creates the device files. Run it at each boot", "nvidia-smi -L")
    return Obstruction("no-device-file", why, remedy)


def device_files_in_the_way(
    account: str, closed: list[Barrier], survey: GpuSurvey
) -> Optional[Obstruction]:
    if closed:
        return closed_nodes(account, closed)
    return absent_nodes(survey.absent_nodes) if survey.absent_nodes else None


def wrong_library(why: str) -> Obstruction:
    note = "Remove it if it is a stray copy. If not, reinstall the driver, and reboot. Then"
    return Obstruction("wrong-library", why, advice(note, "ldconfig"))


def unreadable(account: str, closed: Barrier) -> Obstruction:
    why = f"user {account} may not read {closed.path} (mode {closed.mode:o})"
    remedy = advice("Open it to all", shell("chmod a+rX {}", closed.path))
    return Obstruction("unreadable", why, remedy)


def tell_the_linker(*folders: str) -> list[str]:
    """The commands after which every program finds the libraries in those folders."""
    add = [shell("echo {} >> /etc/ld.so.conf.d/gpu.conf", folder) for folder in folders]
    return [*add, "ldconfig"]


def difference_from_root(account: str, root: RootView) -> Optional[Obstruction]:
    if root.closed_libraries:
        return unreadable(account, root.closed_libraries[0])
    if not (variables := root.login_variables):
        return None
    why = f"it works with {listing(variables)}, which only the login shell sets"
    if folders := list(filter(None, variables.get("LD_LIBRARY_PATH", "").split(":"))):
        note, add = "Let every program find the libraries", tell_the_linker(*folders)
        return Obstruction("login-only", why, advice(note, *add, RESTART_STARTD))
    lines = listing(f"Environment={name}={value}" for name, value in variables.items())
    note = f"Add {lines} here and to STARTER_JOB_ENVIRONMENT; then drain and restart HTCondor"
    return Obstruction("login-only", why, advice(note, "systemctl edit condor"))


def no_plain_name(library: str) -> Obstruction:
    find = f"lib=$(ldconfig -p | awk '$1 == \"{library}.1\" {{ print $NF; exit }}')"
    link = 'ln -s "$lib" "${lib%.1}" && ldconfig'
    why = f"it loads {library}, and only {library}.1 is installed"
    return Obstruction("no-plain-name", why, advice("Add the link", find, link, RESTART_STARTD))


def spare_if_stand_in(finding: Finding, account: str, survey: GpuSurvey) -> Finding:
    return finding.blocking(NOTHING) if account == survey.proxy_for_owners else finding
