from nodecheck.condor.knobs import Config, as_boolean
from nodecheck.condor.slots import slot_types
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt
from nodecheck.model.finding import fail, ok, warn
from nodecheck.model.kinds import ALL, NOTHING
from nodecheck.model.text import count
from nodecheck.probes.host.accounts import Identities

_READ_FOR_EVERY_JOB = ("TRUST_UID_DOMAIN", "STARTER_ALLOW_RUNAS_OWNER", "USE_PID_NAMESPACES")
_OTHER_BOOLEANS = """
    SOFT_UID_DOMAIN TRUST_LOCAL_UID_DOMAIN NO_DNS USE_SHARED_PORT USE_PROCD PREFER_IPV4
    BIND_ALL_INTERFACES COUNT_HYPERTHREAD_CPUS ASSIGN_CPU_AFFINITY ENFORCE_CPU_AFFINITY
    ENCRYPT_EXECUTE_DIRECTORY DISABLE_SWAP_FOR_JOB ENABLE_URL_TRANSFERS
    SEC_ENABLE_MATCH_PASSWORD_AUTHENTICATION STARTD_ENFORCE_DISK_LIMITS ENABLE_BACKFILL
    STARTER_HIDE_GPU_DEVICES CGROUP_ALL_DAEMONS UPDATE_COLLECTOR_WITH_TCP VM_NETWORKING
    ENABLE_RUNTIME_CONFIG ENABLE_PERSISTENT_CONFIG
"""
_OF_A_SLOT_TYPE = r"SLOT_TYPE_\d+_(PARTITIONABLE|BACKFILL)"
_CODES = {
    "not-boolean": "Set the knob to true or false.",
    "first-letter": "Only the value's first letter counts. Set the knob to true or false.",
}


@check("config.booleans", _CODES, blocks=ALL, behind=("daemons.startd",))
def booleans_are_booleans(config: Config, who: Attempt[Identities]) -> Findings:
    """Knobs that take true or false have one of them.

    A daemon aborts when it reads anything else, even `yes`. Where the reader is each job's starter,
    as with `TRUST_UID_DOMAIN = example.org`, every job is lost.
    """
    names = " ".join(config.sources)  # a pattern with every boolean is slow to compile
    named = (one for one in (*_READ_FOR_EVERY_JOB, *_OTHER_BOOLEANS.split()) if one in names)
    knobs = config.matching(rf"(STARTER\.)?({'|'.join([_OF_A_SLOT_TYPE, *named])})")
    yield ok(f"{count(len(knobs), 'boolean')} set to true or false")
    for knob in (knob for knob in knobs if not _is_boolean(knob, config.text(knob))):
        name = knob.removeprefix("STARTER.")
        value = config.text(knob).lower()
        meant = "false" if value in ("no", "off", "n", "f") else "true"
        remedy = config.advise_setting(f"{knob} = {meant}", f"If {meant} is what it means")
        if name in ("TRUST_UID_DOMAIN", "ENCRYPT_EXECUTE_DIRECTORY") and value[0] in "tf":
            summary = f"{config.cite(knob)} is not true or false; only its first letter counts"
            yield warn("first-letter", summary, remedy).about(knob)
        elif name in _READ_FOR_EVERY_JOB and _starters_meet(config, knob, who):
            summary = f"{config.cite(knob)} is not true or false, so each starter aborts"
            yield fail("not-boolean", summary, remedy).inferred(knob)
        elif name in _READ_FOR_EVERY_JOB:
            summary = f"{config.cite(knob)} is not true or false, though no starter reads it now"
            yield warn("not-boolean", summary, remedy).about(knob)
        else:
            summary = f"{config.cite(knob)} is not true or false; a daemon that reads it aborts"
            yield fail("not-boolean", summary, remedy).about(knob).blocking(NOTHING)


def _starters_meet(config: Config, knob: str, who: Attempt[Identities]) -> bool:
    """Not if another knob overrides it for them, or if they have no accounts to choose from."""
    name = knob.removeprefix("STARTER.")
    is_personal = isinstance(who, Identities) and not who.started_by_root
    if name == "STARTER_ALLOW_RUNAS_OWNER" and is_personal:
        return False
    read = {config.for_starter(name, kind.id) for kind in slot_types(config)}
    return knob in read and not _is_boolean(knob, config.values.get(knob) or "true")


def _is_boolean(knob: str, value: str) -> bool:
    # This one is evaluated against each job, so a policy can stand there.
    is_policy = knob.endswith("RUNAS_OWNER") and value.lower() not in ("yes", "no", "on", "off")
    return is_policy or as_boolean(value) is not None
