from typing import Optional

from nodecheck.checks._gaps import unanswered
from nodecheck.checks.gpu._access import Obstruction, no_plain_name
from nodecheck.checks.gpu._driver import ANY_CAUSE, SLOW_WAKE_SECONDS
from nodecheck.condor.gpus import DETECT_KNOB, is_among, is_detection_rejected
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, Each, NoAnswer, Why, answered, known
from nodecheck.model.finding import Finding, fail, ok, skip, warn
from nodecheck.model.kinds import GPU
from nodecheck.model.text import advice, listing
from nodecheck.probes.gpu.cuda import CudaView
from nodecheck.probes.gpu.discovery import Discovery
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.gpu.opencl import OpenclView
from nodecheck.probes.gpu.survey import GpuSurvey
from nodecheck.probes.host.accounts import Identities

_CODES = {
    "rejected-knob": f"Remove {DETECT_KNOB} or give it arguments, and restart the startd.",
    "no-plain-name": "Link libcuda.so or libOpenCL.so to the .so.1, and restart the startd.",
    "tool-fails": "Mend what condor_gpu_discovery reports, and restart the startd.",
    "no-longer-found": "Mend the cards, or restart the startd to advertise what is there now.",
    "not-advertised": "The startd began before the driver was ready. Restart it.",
    "none-found": "Install the cards' driver and runtime, and restart the startd.",
}


@check("gpu.discovery", _CODES, blocks=GPU, behind=ANY_CAUSE)
def discovery_agrees(
    config: Attempt[Config],
    survey: GpuSurvey,
    who: Identities,
    discovery: Attempt[Discovery],
    cuda: Each[CudaView],
    opencl: Each[OpenclView],
    nvml: Attempt[Nvml],
) -> Finding:
    """`condor_gpu_discovery` finds the GPUs, and the startd advertises what it finds.

    The startd runs it once, when it starts. It exits 0 when it finds nothing, and it needs the
    unversioned libcuda.so or libOpenCL.so, which jobs do not.
    """
    has_cards = survey.expected or survey.nodes or any(card.is_for_compute for card in survey.pci)
    if has_cards and isinstance(config, Config) and is_detection_rejected(config):
        return _rejected(config, survey)
    if isinstance(discovery, NoAnswer):
        wakes_slowly = known(nvml, Nvml()).wake_seconds >= SLOW_WAKE_SECONDS
        if discovery.why is Why.TIMEOUT and wakes_slowly:  # it wakes them once for each library
            return skip("the cards wake too slowly for it to finish; see gpu.persistence")
        return unanswered(discovery)
    own_cuda = answered(cuda).get(who.acting.name, CudaView())
    own_opencl = answered(opencl).get(who.acting.name, OpenclView())
    found = list(dict.fromkeys(discovery.ids))
    if not found and (cause := _why_none(discovery, own_cuda, own_opencl, survey)):
        # Cards that were found at the last start keep working until the next.
        harmless = survey.advertised or not (survey.wanted or own_cuda.uuids or own_opencl.gpus)
        summary = f"discovery finds no GPU: {cause.why}"
        return (warn if harmless else fail)(cause.code, summary, cause.remedy)
    if gone := [one for one in survey.advertised if not is_among(one, found)]:
        summary = f"discovery no longer finds {listing(gone)}, which the startd advertises"
        remedy = advice("Mend the cards, or advertise what is there now", RESTART_STARTD)
        return (warn if own_cuda.uuids else fail)("no-longer-found", summary, remedy).about(*gone)
    offer = survey.offer
    if offer and (new := [one for one in found if not is_among(one, offer.ids + offer.offline)]):
        summary = f"the startd does not advertise {listing(new)}, which discovery finds now"
        remedy = advice("It started before the driver was ready", RESTART_STARTD)
        return (warn if offer.ids else fail)("not-advertised", summary, remedy).about(*new)
    if not found and survey.wanted and not discovery.restricted:
        remedy = advice("Install the cards' driver and runtime, then", RESTART_STARTD)
        return fail("none-found", "discovery finds no GPU, though the node should have one", remedy)
    return ok(f"discovery finds {listing(found)}") if found else skip("not here: no GPU was found")


def _rejected(config: Config, survey: GpuSurvey) -> Finding:
    summary = f"HTCondor rejects {config.cite(DETECT_KNOB)}, and so seeks no GPU when it starts"
    note = "It takes the arguments of condor_gpu_discovery. Remove the line"
    remedy = config.advise_edit(DETECT_KNOB, note, RESTART_STARTD)
    verdict = fail if survey.expected and not survey.advertised else warn
    return verdict("rejected-knob", summary, remedy).about(DETECT_KNOB)


def _why_none(
    discovery: Discovery, cuda: CudaView, opencl: OpenclView, survey: GpuSurvey
) -> Optional[Obstruction]:
    if cuda.uuids and not cuda.has_plain_name:
        return no_plain_name("libcuda.so")
    wants_opencl = opencl.gpus or ("-opencl" in discovery.arguments and opencl.platforms)
    if wants_opencl and not opencl.has_plain_name:
        return no_plain_name("libOpenCL.so")
    if discovery.error and (survey.wanted or cuda.uuids):
        return Obstruction("tool-fails", discovery.error, advice("Mend that, then", RESTART_STARTD))
    return None
