"""Healthy nodes that are not set up like the test pool. Each must run jobs behind the gate."""

from dataclasses import dataclass

from cases.case import Step
from testpool.pool import EXECUTE
from testpool.roots import SUITES

ELSEWHERE = "/srv/execute"
MAKE_ELSEWHERE = f"install -d -o condor -g condor {ELSEWHERE}"
SPOIL_THE_USUAL = f"{MAKE_ELSEWHERE} {EXECUTE}; mount -o bind,ro {EXECUTE} {EXECUTE}"
NO_READING = "STARTD.SEC_READ_AUTHENTICATION = REQUIRED\nSTARTD.DENY_READ = condor@*/*"
NO_METHOD_IN_COMMON = (
    "SEC_READ_AUTHENTICATION = REQUIRED\nSEC_READ_AUTHENTICATION_METHODS = IDTOKENS\n"
    "SEC_CLIENT_AUTHENTICATION_METHODS = IDTOKENS"
)
BACKFILL = """
use FEATURE : PartitionableSlot(1, 100%)
SLOT_TYPE_2 = 100%
NUM_SLOTS_TYPE_2 = 1
SLOT_TYPE_2_PARTITIONABLE = true
SLOT_TYPE_2_BACKFILL = true
"""
_NAMES = ", ".join(f"user{number:05}@pool.example.org" for number in range(2500))


@dataclass(frozen=True)
class Site:
    name: str
    config: str = ""  # read before the drop-in
    later: str = ""  # in condor_config.local, which is read after it
    before: Step = ""
    after: Step = ""
    execute: str = EXECUTE  # the folder that jobs really get
    warns: tuple[str, ...] = ()  # for good reason
    defeats_on: tuple[str, ...] = ()  # the versions on which it leaves a broken node open
    roots_fault: bool = False  # a manual run fails it, for what the next start would meet
    needs_the_agent: bool = False  # to close
    versions: tuple[str, ...] = tuple(SUITES)


def for_root_alone(otherwise):
    """An `include command` that moves EXECUTE."""

    def step(pool):
        script = f"#!/bin/sh\n[ -r /etc/shadow ] || exit {otherwise}\necho EXECUTE = {ELSEWHERE}\n"
        pool.ep.write("/opt/knobs", script, mode="755")
        pool.ep.sh(SPOIL_THE_USUAL)

    return {"before": step, "execute": ELSEWHERE}


def reconfiguring(line):
    def step(pool):
        pool.configure(line, name="60-later.conf")
        pool.ep.sh("condor_reconfig")

    return step


SITES = [
    Site(
        "a switch that was set in the running startd",
        config="""
            ENABLE_PERSISTENT_CONFIG = true
            PERSISTENT_CONFIG_DIR = /var/lib/condor/persistent
            STARTD.SETTABLE_ATTRS_ADMINISTRATOR = StartJobs
            StartJobs = false
            STARTD_ATTRS = StartJobs
            START = StartJobs =?= true
        """,
        before="mkdir /var/lib/condor/persistent",
        after="condor_config_val -startd -set 'StartJobs = true'; condor_reconfig",
    ),
    Site("a command that tells only root", "include command : /opt/knobs", **for_root_alone(0)),
    Site("a command that fails but for root", "include command : /opt/knobs", **for_root_alone(1)),
    Site(
        "such a command, and a startd that tells condor nothing",
        f"include command : /opt/knobs\n{NO_READING}",
        **for_root_alone(0),
        warns=("disk.execute", "jobs.canary"),
        needs_the_agent=True,
    ),
    Site(
        "a knob that depends on who reads it",
        config=f"EXECUTE_OF_root = {ELSEWHERE}\nEXECUTE = $(EXECUTE_OF_$(USERNAME):{EXECUTE})",
        before=SPOIL_THE_USUAL,
        execute=ELSEWHERE,
    ),
    Site("a main file that only root may read", before="chmod 600 /etc/condor/condor_config"),
    Site(
        "EXECUTE is changed, and the startd not yet restarted",
        before=f"mkdir -p {ELSEWHERE}",
        after=reconfiguring(f"EXECUTE = {ELSEWHERE}"),
        roots_fault=True,
    ),
    Site(
        "a dump of 10 MiB",
        config=f"NAMES = {_NAMES}\n" + "".join(f"LIST{n} = $(NAMES)\n" for n in range(170)),
    ),
    Site(
        "more CPUs and memory are said to be detected than there are",
        config="""
            DETECTED_CORES = $(DETECTED_CORES) + 1
            DETECTED_CPUS = $(DETECTED_CORES)
            NUM_CPUS = $(DETECTED_CORES)
            DETECTED_MEMORY = $(DETECTED_MEMORY) * 11 / 10
        """,
        warns=("cpu.overcommit", "memory.overcommit"),
    ),
    Site(
        "a greedy cron job, a comment in START, and lists that are overwritten",
        config="""
            use FEATURE : StartdCronContinuous(site, /bin/sleep, 9999)
            STARTD_CRON_site_JOB_LOAD = 0.1
            START = true // everybody
        """,
        later='STARTD_ATTRS = Rack\nRack = "a1"\nSTARTD_HEALTH_EXPRS = Rack =!= undefined',
    ),
    Site(
        "knobs with the daemon's prefix",
        config=f"""
            STARTD.START = TARGET.Owner =!= "mallory"
            STARTD.STARTD_ATTRS = Rack
            STARTD.STARTD_CRON_JOBLIST = none
            STARTD_CRON_none_EXECUTABLE = /bin/true
            STARTD.EXECUTE = {ELSEWHERE}
        """,
        before=SPOIL_THE_USUAL,
        execute=ELSEWHERE,
    ),
    Site("a backfill slot with its own START", f"{BACKFILL}SLOT_TYPE_2_START = true"),
    Site(
        "a later START for a backfill slot",
        config=BACKFILL,
        later="SLOT_TYPE_2_START = true",
        defeats_on=("23.9",),
    ),
    Site("a later START", later="START = true"),
    Site("a later START for static slots", "use FEATURE : StaticSlots", later="START = true"),
    Site("a later list of cron jobs", later="STARTD_CRON_JOBLIST =", defeats_on=tuple(SUITES)),
    Site(
        "a period that HTCondor does not take",
        later="STARTD_CRON_NODECHECK_PERIOD = 1d",
        defeats_on=tuple(SUITES),
    ),
    Site(
        "a Python and a wrapper that only the daemons' environment names",
        config="""
            STARTD_ENVIRONMENT = "PYTHONHOME=/opt/site SITE=/usr/bin"
            USER_JOB_WRAPPER = $ENV(SITE)/nice
        """,
    ),
    Site("a startd that tells condor nothing", NO_READING),
    Site("a startd that wants a token", NO_METHOD_IN_COMMON, versions=("23.9",)),
    Site(
        "an invented name behind CCB",
        config="CCB_ADDRESS = $(COLLECTOR_HOST)\nNETWORK_HOSTNAME = pilot-7.invented.test",
    ),
]

# Those that suit a worker, as `condor_config_val use CATEGORY` lists them, with their arguments.
TEMPLATES = """
    ROLE:Execute ROLE:Submit ROLE:get_htcondor_execute(cm.pool.test)
    SECURITY:HOST_BASED SECURITY:USER_BASED SECURITY:WITH_AUTHENTICATION SECURITY:STRONG
    SECURITY:recommended SECURITY:recommended_v9_0 SECURITY:recommended_v24_0 SECURITY:FIPS
    SECURITY:get_htcondor_idtokens
    FEATURE:GPUs FEATURE:GPUsMonitor FEATURE:PartitionableSlot(1,100%) FEATURE:StaticSlots
    FEATURE:REMOTE_RUNTIME_CONFIG FEATURE:REMOTE_CONFIG FEATURE:POLICY_EXPR_FRAGMENTS
    FEATURE:TESTINGMODE_POLICY_VALUES FEATURE:UWCS_DESKTOP_POLICY_VALUES
    FEATURE:StartdCronPeriodic(site,5,/bin/true) FEATURE:StartdCronOneShot(site,/bin/true)
    FEATURE:StartdCronContinuous(site,/bin/sleep,9999)
    FEATURE:Monitor(site,Periodic,5,/bin/true,SUM:Site)
    POLICY:ALWAYS_RUN_JOBS POLICY:DESKTOP POLICY:UWCS_DESKTOP POLICY:DESKTOP_IDLE
    POLICY:DESKTOP_HOURS(25,26) POLICY:LIMIT_JOB_RUNTIMES(3600)
    POLICY:PREEMPT_IF_RUNTIME_EXCEEDS(3600) POLICY:HOLD_IF_RUNTIME_EXCEEDS(3600)
    POLICY:PREEMPT_IF_CPUS_EXCEEDED POLICY:HOLD_IF_CPUS_EXCEEDED
    POLICY:PREEMPT_IF_DISK_EXCEEDED POLICY:HOLD_IF_DISK_EXCEEDED
    POLICY:PREEMPT_IF_MEMORY_EXCEEDED POLICY:HOLD_IF_MEMORY_EXCEEDED
    POLICY:STARTD_PUBLISH_CpusUsage POLICY:PREEMPT_IF(NEVER) POLICY:WANT_HOLD_IF(NEVER,1,never)
""".split()  # noqa: SIM905
NEWER_THAN_23_9 = {
    *("SECURITY:recommended", "SECURITY:recommended_v24_0"),
    *("POLICY:DESKTOP_IDLE", "POLICY:DESKTOP_HOURS(25,26)"),
}


def templates_of(version):
    return [one for one in TEMPLATES if version != "23.9" or one not in NEWER_THAN_23_9]
