"""Asks the running startd what it advertises, with no help from the collector or DNS."""

from nodecheck.condor.ads import Ad, parse_ads
from nodecheck.condor.expressions import names_in
from nodecheck.condor.features import Feature
from nodecheck.condor.knobs import Config
from nodecheck.condor.slots import slot_types
from nodecheck.model.facts import NotApplicable, Unavailable
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record
from nodecheck.probes.condor.known_hosts import ask_a_daemon
from nodecheck.probes.condor.processes import Daemons
from nodecheck.probes.condor.tools import gist, require_no_refusal

# All that any check reads. Whole ads would make a node with many slots slow.
ATTRIBUTES = """
    Name Machine MyAddress SlotID SlotType State Activity BackfillSlot SlotBrokenReason
    Cpus TotalCpus TotalSlotCpus DetectedCpus Memory TotalMemory TotalSlotMemory DetectedMemory
    Disk TotalDisk TotalSlotDisk BrokenSlotCpus BrokenSlotMemory BrokenSlotDisk BrokenSlotGPUs
    DetectedGPUs AssignedGPUs OfflineGPUs TotalGPUs TotalSlotGPUs GPUs
    HasVM VM_Type VM_Memory VM_AvailNum VM_Networking VM_Networking_Types VMOfflineReason
    HasSingularity HasDocker HasUserNamespaces SingularityUserNamespaces DockerOfflineReason
    SingularityOfflineReason HasSandboxImage HasSIF HasFileTransfer DedicatedScheduler
    HasPidNamespaces VMOfflineTime EnteredCurrentActivity
    NodeCheckTime NodeCheckValidUntil NodeCheckBlockedBy NodeCheckFailed NodeCheckWarned
    NodeCheckMaintenanceSince NodeCheckSilenced Draining Requirements Start NodeCheckGate
    NodeCheckMaintenanceAllows
"""
# Short enough to leave a whole report within 10 s when dead DNS hangs the startd.
_DEADLINE = 6.5
_MAX_ANSWER_BYTES = 48 * 1024 * 1024


def is_claimed(slot: Ad) -> bool:
    return slot.text("State") in ("Claimed", "Preempting")


class Slots(Record):
    ads: list[Ad]

    @property
    def machine(self) -> Ad:
        """Any slot's ad tells the attributes of the whole machine."""
        return next(iter(self.whole or self.ads), Ad({}))

    @property
    def whole(self) -> list[Ad]:
        """Working slots that share nothing, and so can be summed: no children, no backfill."""
        return [
            ad
            for ad in self.ads
            if ad.text("SlotType") != "Dynamic"
            and not ad.flag("BackfillSlot")
            and not ad.has("SlotBrokenReason")
        ]

    @property
    def busy(self) -> list[Ad]:
        return list(filter(is_claimed, self.ads))

    @property
    def lack_a_starter(self) -> bool:
        """The starter failed the startd's test, so the ad has none of its abilities."""
        return bool(self.whole) and not self.machine.has("HasFileTransfer")

    @property
    def is_shutting_down(self) -> bool:
        """It then turns all jobs away, as it does while draining, and stops its cron jobs."""
        closed = (ad.flag("Requirements") is False and not ad.flag("Draining") for ad in self.whole)
        return bool(self.whole) and all(closed)

    def total(self, attribute: str) -> float:
        return sum(ad.number(attribute) or 0 for ad in self.whole)


class BrokenResources(Record):
    reasons: list[str]


@probe(deadline=_DEADLINE, stretches=False, brief=True)
def query_slots(config: Config, daemons: Daemons) -> Slots:
    """the startd"""
    in_start = names_in(config.text("START"))
    switches = [name for name in config.words("STARTD_ATTRS") if name.lower() in in_start]
    wanted = ",".join([*ATTRIBUTES.split(), *switches])
    return Slots(parse_ads(ask_the_startd(config, daemons, "-json", "-attributes", wanted)))


def _if_something_is_missing(config: Config, slots: Slots) -> Target:
    """Each query makes the startd recompute every slot, so ask again only for a reason."""
    built = sum(ad.text("SlotType") != "Dynamic" for ad in slots.ads)
    shrunk = any(name.startswith("brokenslot") for ad in slots.ads for name in ad.attributes)
    if not shrunk and built >= sum(kind.number for kind in slot_types(config)):
        raise NotApplicable("every slot is there, and whole")
    if config.lacks(Feature.BROKEN_SLOTS):
        raise NotApplicable("this version exits rather than leave a slot out")
    return Target()


@probe(plan=_if_something_is_missing, deadline=3)
def query_broken_resources(config: Config, daemons: Daemons) -> BrokenResources:
    """the startd's own ad"""
    ads = parse_ads(ask_the_startd(config, daemons, "-json", "-startd"))
    names = ((ad, name) for ad in ads for name in ad.attributes if name.endswith("brokenreason"))
    return BrokenResources([ad.text(name) for ad, name in names if ad.text(name)])


def ask_the_startd(config: Config, daemons: Daemons, *options: str) -> str:
    running = daemons.startd or daemons.hidden
    if daemons.startd and not daemons.contact:
        knob = "".join(config.prefixes[:-1]) + "STARTD_ADDRESS_FILE"
        raise Unavailable(
            f"the startd has left no address to ask it at; set {knob} to a file in LOG"
        )
    if not running or not daemons.contact:
        raise Unavailable("no startd is there to ask")
    if any(process and process.frozen for process in (daemons.startd, daemons.shared_port)):
        raise Unavailable("the startd cannot answer")
    said = ask_a_daemon(
        config, "condor_status", "-direct", daemons.contact, *options, limit=_MAX_ANSWER_BYTES
    )
    if said.status != 0:
        require_no_refusal(said, "the startd", daemons.contact)
        raise Unavailable(f"cannot query the startd: {gist(said)}")
    return said.stdout
