from nodecheck.checks._gaps import unanswered
from nodecheck.checks._peers import senders
from nodecheck.condor import hosts
from nodecheck.condor.knobs import Config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, Each, NoAnswer, known
from nodecheck.model.finding import fail, ok, skip, warn
from nodecheck.model.text import listing
from nodecheck.probes.condor.logs import DaemonLogs
from nodecheck.probes.network.names import Lookup

_CODES = {
    "claim-refused": "Add the access point to ALLOW_DAEMON, or use match passwords at both ends.",
    "shut-out": "Add the access point to ALLOW_DAEMON, or take it out of DENY_DAEMON.",
}


@check("network.allow", _CODES)
def access_points_are_allowed(
    config: Config, lookups: Attempt[Each[Lookup]], logs: Attempt[DaemonLogs]
) -> Findings:
    """ALLOW_DAEMON and DENY_DAEMON do not shut out an access point.

    Match passwords, which are on by default, bypass both lists. So this reports a list only when
    they are off here, or when the startd's log shows that it refused a claim.
    """
    allow, deny = _list_knob(config, "ALLOW"), _list_knob(config, "DENY")
    last_change = int(max(config.changed.values(), default=0))
    for refusal in known(logs, DaemonLogs([])).refused_claims:
        if refusal.time >= last_change:
            address = refusal.message
            summary = f"the startd refused a claim from {address}: see {config.cite(allow)}"
            yield fail("claim-refused", summary, _advice_to_allow(config, address)).about(address)
    if config.flag("SEC_ENABLE_MATCH_PASSWORD_AUTHENTICATION", True):
        all_well = ok("no claim has been refused, and match passwords bypass ALLOW_DAEMON here")
        yield unanswered(logs) if isinstance(logs, NoAnswer) else all_well
        return
    peers = senders(lookups)
    admitted = listing(name for name, _ in peers.hosts)
    yield ok(f"{allow} admits {admitted}") if admitted else skip("no peer is known")
    denied_hosts = [entry for entry in config.words(deny) if "@" not in entry]
    for name, host in peers.hosts:
        names = [name, *host.confirmed]
        denied = hosts.covers(denied_hosts, host.address, names)
        if denied or not hosts.covers(config.words(allow), host.address, names):
            culprit = config.cite(deny if denied else allow)
            summary = f"match passwords are off, and {culprit} shuts out {name}"
            remedy = _advice_to_allow(config, host.address)
            yield (fail if peers.certain else warn)("shut-out", summary, remedy).about(name)


def _advice_to_allow(config: Config, address: str) -> str:
    allow, deny = _list_knob(config, "ALLOW"), _list_knob(config, "DENY")
    if hosts.covers(config.words(deny), address, ()):
        return config.advise_edit(deny, f"Take {address} out of {deny}")
    note = "Let it in, or turn on SEC_ENABLE_MATCH_PASSWORD_AUTHENTICATION on both sides"
    return config.advise_setting(f"{allow} = $({allow}) condor@*/{address}", note)


def _list_knob(config: Config, kind: str) -> str:
    """The first that is defined is the one that the startd uses."""
    legacy = ["WRITE"] if config.flag("LEGACY_ALLOW_SEMANTICS") else []
    levels = ("DAEMON", *legacy, "DEFAULT")
    choices = (f"{kind}_{level}{own}" for level in levels for own in ("_STARTD", ""))
    return next(filter(config.text, choices), f"{kind}_DAEMON")
