from nodecheck.checks._gaps import unanswered
from nodecheck.checks.network.collector import NAME_CHECKS, NONE_REACHED
from nodecheck.condor.knobs import RESTART_CONDOR
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, Each, NoAnswer, known
from nodecheck.model.finding import fail, ok, warn
from nodecheck.model.text import advice, duration
from nodecheck.probes.condor.logs import DaemonLogs
from nodecheck.probes.condor.processes import Daemons
from nodecheck.probes.network.collectors import Admission

_CODES = {
    "not-authenticated": "Put a token of this pool in tokens.d, or its key in passwords.d.",
    "not-authorised": "On the central manager, make ALLOW_ADVERTISE_STARTD cover this node.",
}


@check(
    "network.credentials",
    _CODES,
    behind=(*NAME_CHECKS, "dns.own", "network.collector"),
    needs_root=True,
)
def collector_accepts_the_node(
    admissions: Each[Admission], daemons: Attempt[Daemons], logs: Attempt[DaemonLogs]
) -> Findings:
    """Each collector authenticates this node, and lets it advertise a startd.

    A token or the pool's key is enough. If they vanish after the start, the startd carries on with
    its session, so that only warns. The master asks for a token after any refusal, which misleads.
    """
    yield NONE_REACHED
    running = known(daemons, Daemons(0)).startd
    settled = running and not isinstance(logs, NoAnswer) and not logs.updates_fail
    for entry, admission in admissions.items():
        if isinstance(admission, NoAnswer):
            yield unanswered(admission)
        elif admission.authorised:
            yield ok(f"{entry} accepts this node as {admission.identity}")
        elif admission.identity:
            note = "On the central manager, make ALLOW_ADVERTISE_STARTD cover that name from here"
            summary = f"{entry} knows this node as {admission.identity}, and it is not authorised"
            yield fail("not-authorised", summary, advice(note)).about(entry)
        else:
            why, note = _why_refused(admission, known(daemons, Daemons(0)).time)
            summary = f"{entry} cannot authenticate this node: {why}"
            if settled:
                summary += "; the startd will drop out when it restarts"
                yield warn("not-authenticated", summary, advice(note)).about(entry)
            else:
                finding = fail("not-authenticated", summary, advice(note, RESTART_CONDOR))
                yield finding.about(entry).noting(said=admission.complaint)


def _why_refused(admission: Admission, now: float) -> tuple[str, str]:
    """The cause, and what to do."""
    if not admission.tokens:
        note = "In /etc/condor, put a token in tokens.d or the pool's key in passwords.d"
        return "it has no token or key that works", note
    domain = admission.trust_domain
    token = max(admission.tokens, key=lambda one: (one.issuer == domain, bool(one.issuer)))
    note = f"Replace {token.path} by one that condor_token_create makes on the central manager"
    if not token.issuer:
        return f"{token.path} holds no token", note
    if domain and token.issuer != domain:
        return f"{token.path} is of the trust domain {token.issuer}, and not of {domain}", note
    if 0 < token.expires < now:
        return f"{token.path} expired {duration(now - token.expires)} ago", note
    if not token.is_private:
        return f"others may read {token.path}, so it is not used", "Give that file mode 600"
    why = f"it refuses {token.path}, from {token.issuer}: its key is wrong, or it is revoked"
    return why, note
