"""HTCondor and its jobs can see and use the GPUs."""

from typing import Optional

from nodecheck.checks.gpu_cards import REBOOT
from nodecheck.checks.gpu_wording import RESET, about_card, about_missing
from nodecheck.condor.gpus import is_among, is_uuid
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.engine.check import Findings, check, unanswered
from nodecheck.engine.probe import Attempt, Each, NoAnswer, Why, answered
from nodecheck.probes.accounts import Identities
from nodecheck.probes.gpu.access import Barrier
from nodecheck.probes.gpu.as_root import RootView
from nodecheck.probes.gpu.cuda import LIBRARY, NO_DEVICE, CudaView
from nodecheck.probes.gpu.discovery import Discovery
from nodecheck.probes.gpu.exercise import Contexts, Kernels, Trial
from nodecheck.probes.gpu.nvml import Card, Nvml
from nodecheck.probes.gpu.opencl import OpenclView
from nodecheck.probes.gpu.survey import GpuSurvey
from nodecheck.report import GPU, NOTHING, Finding, fail, ok, skip, warn
from nodecheck.text import advice, count, listing, shell

_HARDWARE = ("gpu.driver", "gpu.fabric", "gpu.cards")
_ANY_CAUSE = (*_HARDWARE, "gpu.cuda", "gpu.amd", "gpu.opencl")


@check("gpu.cuda", blocks=GPU, behind=_HARDWARE, needs_root=True)
def cuda_shows_the_cards(
    survey: GpuSurvey,
    config: Attempt[Config],
    views: Each[CudaView],
    nvml: Attempt[Nvml],
    root: Attempt[RootView],
) -> Findings:
    """CUDA shows every advertised card to condor and to the accounts that jobs get.

    When one of them lacks a card, the finding names what differs from root: a device file's mode
    or group, a missing /dev/nvidia-uvm, an unreadable library, or a variable that only a login
    shell sets. Without root, only this account is tested.
    """
    present = survey.has_nvidia_nodes and survey.sought and not (survey.offer and survey.offer.ids)
    root_sees = not isinstance(root, NoAnswer) and root.cuda_devices > 0 and survey.sought
    # CUDA lists one MIG instance at most, and hides other cards while it does.
    mig = not isinstance(nvml, NoAnswer) and any(c.instances is not None for c in nvml.cards)
    for account, view in views.items():
        if isinstance(view, NoAnswer):
            yield _silent_driver(view, survey.wants_nvidia or present)
            continue
        named = [one for one in survey.advertised if is_uuid(one) and survey.wants_nvidia]
        lacking = [one for one in named if not mig and not is_among(one, view.uuids)]
        cause = _cuda_cause(account, view, root)
        if view.uuids and not lacking:
            seen = count(len(view.uuids), "device")
            yield ok(f"CUDA shows {seen} to {listing(views)}", tested_as=list(views))
        elif cause and (survey.wants_nvidia or root_sees or (present and not view.load_error)):
            what = f"no {listing(lacking)}" if view.uuids else "no GPU"
            yield fail(f"CUDA shows {account} {what}: {cause[0]}", cause[1], tested_as=account)
        elif view.uuids:
            yield about_missing(lacking, f"is hidden from {account} by CUDA", survey, config)
        elif survey.wants_nvidia or (present and view.error not in (0, NO_DEVICE)):
            why = view.load_error or f"error {view.error or NO_DEVICE}"
            remedy = advice(
                f"Reinstall the driver's {LIBRARY}, or reboot", "ldconfig", "nvidia-smi"
            )
            yield fail(f"CUDA shows {account} no GPU: {why}", remedy, tested_as=account)
        else:
            yield skip("no NVIDIA card is in use here")


def _cuda_cause(account: str, view: CudaView, root: Attempt[RootView]) -> Optional[tuple[str, str]]:
    if view.load_error:
        return _differs_from_root(account, root) if _root_sees(root, cuda=True) else None
    if closed := [node for node in view.closed_nodes if "nvidia" in node.path]:
        return _closed_nodes(account, closed)
    if not view.has_uvm and view.error not in (0, NO_DEVICE):
        note = "Create it, and have that done at each boot"
        remedy = advice(note, "nvidia-modprobe --unified-memory --create-nvidia-device-file=0")
        return "/dev/nvidia-uvm is missing, and only root can create it", remedy
    return _differs_from_root(account, root) if _root_sees(root, cuda=True) else None


@check("gpu.amd", blocks=GPU, needs_root=True)
def amd_nodes_are_open(survey: GpuSurvey, views: Each[CudaView]) -> Findings:
    """Condor and the accounts that jobs get may open /dev/kfd and a render node.

    AMD's runtimes need both, usually through the group `render` or `video`.
    """
    renders = {node for node in survey.nodes if "renderD" in node}
    if "/dev/kfd" not in survey.nodes or survey.has_nvidia_nodes or not survey.sought:
        yield skip("no AMD card is in use here")
        return
    for account, view in views.items():
        if isinstance(view, NoAnswer):
            yield unanswered(view)
            continue
        no_render = renders <= {node.path for node in view.closed_nodes}
        if closed := [node for node in view.closed_nodes if no_render or node.path not in renders]:
            # The graphics built into a processor make the same files.
            yield (fail if survey.wanted else warn)(*_closed_nodes(account, closed))
        else:
            yield ok(f"{listing(views)} may open /dev/kfd and a render node")


@check("gpu.opencl", blocks=GPU, behind=(*_HARDWARE, "gpu.cuda", "gpu.amd"), needs_root=True)
def opencl_shows_its_devices(
    survey: GpuSurvey, views: Each[OpenclView], cuda: Each[CudaView], root: Attempt[RootView]
) -> Findings:
    """Each installed OpenCL vendor loads, for condor and for the accounts that jobs get.

    The test uses the system's loader, as jobs do. Error -1001 means that it found no vendor that
    works; that is harmless where a vendor loads and has no card. Where the cards work through CUDA,
    a failure blocks nothing.
    """
    has_cuda = any(view.uuids for view in answered(cuda).values())
    relied_on = sum(one.startswith("OCL") for one in survey.advertised)
    for account, view in views.items():
        if isinstance(view, NoAnswer):
            finding = _silent_driver(view, matters=True)
        else:
            finding = _judge_opencl(account, view, relied_on, root)
        finding = finding._replace(evidence={"tested_as": list(views), **finding.evidence})
        yield finding.blocking(NOTHING) if has_cuda and not relied_on else finding


def _judge_opencl(account: str, view: OpenclView, gpus: int, root: Attempt[RootView]) -> Finding:
    devices = sum(platform.devices for platform in view.platforms)
    differs = _differs_from_root(account, root) if _root_sees(root, opencl=devices) else None
    broken = next((vendor for vendor in view.vendors if vendor.is_broken), None)
    if view.load_error and "libOpenCL.so.1: cannot open shared object file: No" in view.load_error:
        if not gpus and not differs:
            return skip("no OpenCL loader is installed")
    elif not view.load_error and not broken and view.gpus >= gpus and (devices or not differs):
        names = listing(f"{one.name} ({count(one.devices, 'device')})" for one in view.platforms)
        return ok(f"OpenCL offers {names}") if names else skip("no OpenCL vendor has a device")
    if broken and broken.closed:
        cause = _unreadable(account, broken.closed)
    elif differs:
        cause = differs
    elif view.load_error:
        cause = view.load_error, advice("Reinstall the OpenCL loader (ocl-icd)", "ldconfig")
    elif broken:
        aside = shell("mv {} {}", broken.file, f"{broken.file}.off")
        remedy = advice("Reinstall that vendor's driver; if it is left over, set it aside", aside)
        cause = f"{broken.file} names a library that does not load ({broken.load_error})", remedy
    else:
        cause = f"{gpus} are advertised", advice("Reinstall the vendor's driver", RESTART_STARTD)
    if devices and view.gpus >= gpus:
        return warn(f"an OpenCL vendor is lost to {account}: {cause[0]}", cause[1])
    shown = count(view.gpus, "GPU") if devices else "no device"
    code = f" (error {view.error})" if view.error else ""
    return fail(f"OpenCL shows {account} {shown}{code}: {cause[0]}", cause[1])


@check("gpu.discovery", blocks=GPU, behind=_ANY_CAUSE)
def discovery_agrees(
    survey: GpuSurvey,
    who: Identities,
    discovery: Attempt[Discovery],
    cuda: Each[CudaView],
    opencl: Each[OpenclView],
) -> Finding:
    """`condor_gpu_discovery` finds the GPUs, and the startd advertises what it finds.

    The startd runs it once, when it starts. It exits 0 when it finds nothing, and it needs the
    unversioned libcuda.so or libOpenCL.so, which jobs do not.
    """
    if isinstance(discovery, NoAnswer):
        return unanswered(discovery)
    own_cuda = answered(cuda).get(who.acting.name, CudaView())
    own_opencl = answered(opencl).get(who.acting.name, OpenclView())
    found = list(dict.fromkeys(discovery.ids))
    if not found and (cause := _why_none(discovery, own_cuda, own_opencl, survey)):
        # Cards that were found at the last start keep working until the next.
        harmless = survey.advertised or not (survey.wanted or own_cuda.uuids or own_opencl.gpus)
        return (warn if harmless else fail)(f"discovery finds no GPU: {cause[0]}", cause[1])
    if gone := [one for one in survey.advertised if not is_among(one, found)]:
        summary = f"discovery no longer finds {listing(gone)}, which the startd advertises"
        remedy = advice("Mend the cards, or advertise what is there now", RESTART_STARTD)
        return (warn if own_cuda.uuids else fail)(summary, remedy)
    offer = survey.offer
    if offer and (new := [one for one in found if not is_among(one, offer.ids + offer.offline)]):
        summary = f"the startd does not advertise {listing(new)}, which discovery finds now"
        remedy = advice("It started before the driver was ready", RESTART_STARTD)
        return (warn if offer.ids else fail)(summary, remedy)
    if not found and survey.wanted and not discovery.restricted:
        remedy = advice("Install the cards' driver and runtime, then", RESTART_STARTD)
        return fail("discovery finds no GPU, though the node should have one", remedy)
    return ok(f"discovery finds {listing(found)}") if found else skip("no GPU here")


def _why_none(
    discovery: Discovery, cuda: CudaView, opencl: OpenclView, survey: GpuSurvey
) -> Optional[tuple[str, str]]:
    if cuda.uuids and not cuda.has_plain_name:
        return _no_plain_name("libcuda.so")
    wants_opencl = opencl.gpus or ("-opencl" in discovery.arguments and opencl.platforms)
    if wants_opencl and not opencl.has_plain_name:
        return _no_plain_name("libOpenCL.so")
    if discovery.error and (survey.wanted or cuda.uuids):
        return discovery.error, advice("Mend that, then", RESTART_STARTD)
    return None


def _no_plain_name(library: str) -> tuple[str, str]:
    path = f"$(ldconfig -p | awk '$1 == \"{library}.1\" {{ print $NF; exit }}')"
    link = 'ln -s "$lib" "${lib%.1}" && ldconfig'
    remedy = advice("Add the link", f"lib={path}", link, RESTART_STARTD)
    return f"it loads {library}, and only {library}.1 is installed", remedy


@check("gpu.context", blocks=GPU, behind=(*_ANY_CAUSE, "gpu.ecc", "gpu.remap"))
def contexts_can_be_made(
    survey: GpuSurvey, config: Attempt[Config], nvml: Attempt[Nvml], contexts: Attempt[Contexts]
) -> Findings:
    """With --deep, a CUDA context can be made on each idle card.

    A card that is claimed, offline or in use is left alone, and so is one in exclusive mode while
    a startd runs. A periodic run never makes a context.
    """
    trials = contexts if isinstance(contexts, NoAnswer) else contexts.trials
    return _judge_trials(trials, "a CUDA context", survey, config, nvml)


@check("gpu.kernel", blocks=GPU, behind=(*_ANY_CAUSE, "gpu.ecc", "gpu.remap", "gpu.context"))
def kernels_compute(
    survey: GpuSurvey, config: Attempt[Config], nvml: Attempt[Nvml], kernels: Attempt[Kernels]
) -> Findings:
    """With --deep, a small OpenCL kernel gives the right result on each idle device."""
    trials = kernels if isinstance(kernels, NoAnswer) else kernels.trials
    return _judge_trials(trials, "an OpenCL kernel", survey, config, nvml)


def _judge_trials(
    trials: Attempt[list[Trial]],
    what: str,
    survey: GpuSurvey,
    config: Attempt[Config],
    nvml: Attempt[Nvml],
) -> Findings:
    if isinstance(trials, NoAnswer):
        yield _silent_driver(trials, matters=True)
        return
    tried = [trial for trial in trials if not trial.left_alone]
    left = [trial.device for trial in trials if trial.left_alone]
    summary = f"{what} works on {count(len(tried), 'device')}"
    yield ok(summary, left_alone=left) if tried else skip("no device is idle", left_alone=left)
    cards: dict[str, Card] = {} if isinstance(nvml, NoAnswer) else {c.uuid: c for c in nvml.cards}
    for trial in (trial for trial in tried if trial.error):
        failed = f"failed {what}: {trial.error}"
        if card := cards.get(trial.device):
            yield about_card(card, failed, RESET, survey, config)
        else:
            yield fail(f"{trial.device} {failed}", advice("Reinstall its driver, or reset it"))


def _silent_driver(gap: NoAnswer, matters: bool) -> Finding:
    if gap.why is Why.CRASH and matters:
        return fail(gap.reason, REBOOT)
    return unanswered(gap, REBOOT if matters else "")


def _root_sees(root: Attempt[RootView], cuda: bool = False, opencl: int = 0) -> bool:
    """Whether root sees a CUDA device, or more OpenCL devices than that."""
    if isinstance(root, NoAnswer):
        return False
    return root.cuda_devices > 0 if cuda else root.opencl_devices > opencl


def _differs_from_root(account: str, root: Attempt[RootView]) -> Optional[tuple[str, str]]:
    if isinstance(root, NoAnswer):
        return None
    if root.closed_libraries:
        return _unreadable(account, root.closed_libraries[0])
    if not root.login_variables:
        return None
    cause = f"it works with {listing(root.login_variables)}, which only the login shell sets"
    if folders := root.login_variables.get("LD_LIBRARY_PATH"):
        paths = [folder for folder in folders.split(":") if folder]
        add = shell(
            "printf '%s\\n'" + " {}" * len(paths) + " >> /etc/ld.so.conf.d/gpu.conf", *paths
        )
        return cause, advice(
            "Let every program find the libraries", add, "ldconfig", RESTART_STARTD
        )
    lines = listing(f"Environment={name}={value}" for name, value in root.login_variables.items())
    note = f"Add {lines} for the daemons, and the same to STARTER_JOB_ENVIRONMENT for jobs"
    return cause, advice(note, "systemctl edit condor", "systemctl restart condor")


def _unreadable(account: str, closed: Barrier) -> tuple[str, str]:
    cause = f"{account} may not read {closed.path} (mode {closed.mode:o})"
    return cause, advice("Open it to all", shell("chmod a+rX {}", closed.path))


def _closed_nodes(account: str, nodes: list[Barrier]) -> tuple[str, str]:
    first, paths = nodes[0], [node.path for node in nodes]
    cause = f"{account} may not open {listing(paths, 3)} (mode {first.mode:o}, group {first.group})"
    if first.mode & 0o006 == 0o006:
        note = "The mode allows it, so a device cgroup or a security module refuses"
        return cause, advice(note, "systemctl show condor -p DevicePolicy -p PrivateDevices")
    if first.mode & 0o060 == 0o060 and first.group != "root":
        join = shell("usermod -aG {} {}", first.group, account)
        note = "Add every account that runs jobs; the daemons read groups when they start"
        return cause, advice(note, join, "systemctl restart condor")
    open_all = shell("chmod a+rw" + " {}" * len(paths), *paths)
    return cause, advice("Open it, and make that last with a udev rule", open_all)
