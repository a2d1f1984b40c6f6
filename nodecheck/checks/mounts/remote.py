from typing import Optional

from nodecheck.checks._gaps import unanswered
from nodecheck.checks.mounts._remedies import advice_if_hung, advice_to_export, advice_to_remount
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, Each, NoAnswer, Why, answered, known
from nodecheck.model.finding import Basis, Finding, ok, skip, unknown, warn
from nodecheck.model.mount import Mount
from nodecheck.model.text import advice, count
from nodecheck.probes.host.remote_mounts import MOST_MOUNTS, LaterAnswer, MountAnswer, RemoteMounts

_CODES = {
    "hangs": "Mend the server behind it. If the mount stays hung, mount it afresh.",
    "not-working": "Mount it afresh.",
    "withdrawn": "Export it to this host again.",
    "not-tried": "Mend the mounts that hang, or unmount those that nothing uses.",
}


@check("mounts.remote", _CODES, basis=Basis.OBSERVED)
def other_mounts_answer(
    mounts: RemoteMounts, first: Each[MountAnswer], later: Attempt[Each[LaterAnswer]]
) -> Findings:
    """Each network or FUSE mount answers, whether or not the settings name it.

    It has 2 s, for lookups that no cache can answer, at its root and two levels down, and to open
    one file, which is not read. Nothing says that jobs need it, so it warns: to close the node,
    list it in `mounts.required`.

    Nothing is mounted for this. So that what autofs has mounted can still expire, the hook and the
    agent try those only every half hour while all is well.
    """
    due = {**mounts.chosen, **mounts.later}
    answers: Each[MountAnswer] = {**first, **known(later, {})}
    for point, answer in answers.items():
        if finding := _judge(due[point], answer):
            yield finding.about(point)
    if untried := len(due.keys() - answers.keys()):
        # Only the mounts of a server that gave no answer are passed over.
        summary = f"{count(untried, 'more mount')} not tried, since their server gave no answer"
        yield warn("not-tried", summary, advice(_CODES["not-tried"]))
    if excess := mounts.past_the_limit:
        summary = f"{count(excess, 'mount')} not tried, past the limit of {MOST_MOUNTS}"
        yield unknown("not-tried", summary, advice("Unmount those that nothing uses"))
    if not answers:
        yield skip("mounts of autofs are left alone for now, so that they can expire")
        return
    unopened = sum(not answer.opened_a_file for answer in answered(answers).values())
    words = [f"{count(len(answers), 'network or FUSE mount')} answering"]
    if unopened:
        words.append(f"no file to open was found on {unopened}")
    if mounts.left_out:
        words.append(f"{mounts.left_out} of autofs not tried again yet")
    fine = ok("; ".join(words), mounts=list(answers))
    yield fine.partial() if unopened else fine


def _judge(mount: Mount, answer: Attempt[MountAnswer]) -> Optional[Finding]:
    what = f"{mount.point} ({mount.type}, from {mount.source})"
    if isinstance(answer, NoAnswer):
        if answer.why is not Why.TIMEOUT:
            return unanswered(answer)
        summary = f"{what} hangs, and so will a job that uses it"
        return warn("hangs", summary, advice_if_hung(mount.point))
    if answer.is_withdrawn:
        summary = f"{what} does not work: its server refuses this host"
        return warn("withdrawn", summary, advice_to_export(mount))
    if answer.error:
        summary = f"{what} does not work: {answer.error}"
        return warn("not-working", summary, advice_to_remount(mount))
    return None
