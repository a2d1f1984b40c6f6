from nodecheck.checks._gaps import unanswered
from nodecheck.checks.gpu._access import DEVICE_CODES, closed_nodes, spare_if_stand_in
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Each, NoAnswer
from nodecheck.model.finding import Basis, fail, ok, skip, warn
from nodecheck.model.kinds import GPU
from nodecheck.model.text import listing
from nodecheck.probes.gpu.cuda import CudaView
from nodecheck.probes.gpu.survey import GpuSurvey


@check("gpu.amd", DEVICE_CODES, blocks=GPU, needs_root=True, basis=Basis.OBSERVED)
def amd_nodes_are_open(survey: GpuSurvey, views: Each[CudaView]) -> Findings:
    """Condor and the accounts that jobs get may open /dev/kfd and a render node.

    AMD's runtimes need both, usually through the group `render` or `video`.
    """
    if "/dev/kfd" not in survey.nodes or survey.has_nvidia_nodes or not survey.sought:
        yield skip("no AMD card is in use here")
        return
    renders = {node for node in survey.nodes if "renderD" in node}
    verdict = fail if survey.wanted else warn  # a processor's own graphics make the same files
    for account, view in views.items():
        if isinstance(view, NoAnswer):
            yield unanswered(view)
            continue
        no_render = renders <= {node.path for node in view.closed_nodes}
        if closed := [node for node in view.closed_nodes if no_render or node.path not in renders]:
            cause = closed_nodes(account, closed)
            finding = verdict(cause.code, cause.why, cause.remedy)
            yield spare_if_stand_in(finding.about(*(node.path for node in closed)), account, survey)
        else:
            yield ok(f"{listing(views)} may open /dev/kfd and a render node")
