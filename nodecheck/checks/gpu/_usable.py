"""Counts the GPUs that a job could use."""

from nodecheck.checks.gpu._defects import defects_of
from nodecheck.condor.gpus import is_among, is_uuid, short_id
from nodecheck.model.facts import Attempt, Each, NoAnswer, answered, known
from nodecheck.probes.gpu.cuda import CudaView
from nodecheck.probes.gpu.discovery import Discovery
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.gpu.survey import GpuSurvey


def usable_ids(
    survey: GpuSurvey,
    nvml: Attempt[Nvml],
    cuda: Each[CudaView],
    discovery: Attempt[Discovery],
    tolerated_errors: float,
) -> list[str]:
    """The GPUs on offer that every account can see and that have no known defect."""
    found = list(dict.fromkeys(known(discovery, Discovery([])).ids))
    cuda = {account: view for account, view in cuda.items() if account != survey.proxy_for_owners}
    views = list(answered(cuda).values())
    seen = [short_id(uuid) for view in views[:1] for uuid in view.uuids]
    ids = survey.advertised if survey.offer else found or seen
    if not (survey.wants_nvidia or seen):
        return ids if isinstance(discovery, NoAnswer) else [one for one in ids if one in found]
    if len(views) < len(cuda) or not all(view.uuids for view in views):
        return []
    cards = known(nvml, Nvml()).cards
    defective = (card for card in cards if any(defects_of(card, tolerated_errors)))
    bad = [one for card in defective for one in (card.uuid, *(card.instances or ()))]
    in_mig_mode = [one for card in cards for one in card.instances or ()]
    visible = [[*view.uuids, *in_mig_mode] for view in views]
    if not all(map(is_uuid, ids)):
        return ids[: max(0, min(map(len, visible)) - len(bad))]
    return [one for one in ids if all(is_among(one, v) for v in visible) and not is_among(one, bad)]
