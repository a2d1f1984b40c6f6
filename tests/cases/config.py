from cases.case import LOST, fault, look_alike, warning

ALL = ("all",)
NEWEST = ("25",)
WRAPPER = "USER_JOB_WRAPPER = /opt/site/wrapper"
SLOT_USERS_ONLY = "STARTER_ALLOW_RUNAS_OWNER = false"
ONE_STATIC_SLOT = "SLOT_TYPE_1 = 100%\nNUM_SLOTS_TYPE_1 = 1"
PARALLEL_JOB = "universe = parallel\nmachine_count = 1"


def wrapper(text='#!/bin/sh\nexec "$@"\n', mode="755", then=":"):
    def step(pool):
        pool.ep.write("/opt/site/wrapper", text, mode)
        pool.ep.sh(then)

    return step


def bad_wrapper(name, says, before, **details):
    return fault(
        f"the job wrapper {name}",
        *("config.job_wrapper", says, "50-site.conf, line 1"),
        **{"blocks": ALL, "config": WRAPPER, "job": LOST, "versions": NEWEST, **details},
        before=before,
    )


def edit(line):
    return lambda pool: pool.configure(line, name="60-later.conf")


CASES = [
    bad_wrapper("is missing", "does not exist", "", versions=("23.9", "25")),
    bad_wrapper("is not executable", "not executable", wrapper(mode="644")),
    bad_wrapper("is root's alone", "not executable", wrapper(mode="700")),
    bad_wrapper("is in a closed folder", "behind /opt/site", wrapper(then="chmod 700 /opt/site")),
    bad_wrapper("has Windows line ends", "line ends", wrapper('#!/bin/sh\r\nexec "$@"\r\n')),
    bad_wrapper("has no #! line", "no #! line", wrapper('exec "$@"\n')),
    look_alike(
        "a working job wrapper",
        "config.job_wrapper",
        config=WRAPPER,
        before=wrapper('#!/bin/sh\t-e\nexec "$@"\n'),
    ),
    fault(
        "the starter is gone",
        *("config.starter", "does not exist"),
        blocks=ALL,
        after="mv /usr/sbin/condor_starter /root",
        job=LOST,
        by_hand="mv /root/condor_starter /usr/sbin",
        versions=NEWEST,
    ),
    fault(
        "the starter crashes",
        *("config.starter", "failed the startd's test"),
        before="mv /usr/sbin/condor_starter /root; cp /bin/false /usr/sbin/condor_starter",
        job=LOST,
        by_hand="mv /root/condor_starter /usr/sbin",
    ),
    fault(
        "a static slot's user does not exist",
        *("config.slot_users", "SLOT1_USER = ghost", "useradd"),
        blocks=ALL,
        config=f"{SLOT_USERS_ONLY}\n{ONE_STATIC_SLOT}\nSLOT1_USER = ghost",
        job=LOST,
    ),
    fault(
        "a dynamic slot's user does not exist",
        *("config.slot_users", "SLOT1_1_USER = ghost"),
        blocks=ALL,
        config=f"{SLOT_USERS_ONLY}\nSLOT1_1_USER = ghost",
        job=LOST,
    ),
    warning(
        "a missing slot user that no slot uses",
        *("config.slot_users", "ghost"),
        config=f"{SLOT_USERS_ONLY}\nSLOT1_USER = ghost",
        versions=NEWEST,
    ),
    warning(
        "the slot user is root",
        *("config.slot_users", "ignored"),
        config=f"{SLOT_USERS_ONLY}\n{ONE_STATIC_SLOT}\nSLOT1_USER = root",
    ),
    fault(
        "a domain where a boolean belongs",
        *("config.booleans", "TRUST_UID_DOMAIN = example.org", "50-site.conf, line 1"),
        blocks=ALL,
        config="TRUST_UID_DOMAIN = example.org",
        job=LOST,
    ),
    look_alike(
        "booleans written as expressions",
        "config.booleans",
        config='TRUST_UID_DOMAIN = 2 > 1\nSTARTER_ALLOW_RUNAS_OWNER = Owner != "bob"',
        versions=NEWEST,
    ),
    fault(
        "a syntax error appears after the start",
        *("config.syntax", "60-later.conf", "Line 1"),
        blocks=ALL,
        after=edit("if this is no condition"),
        job=LOST,
        by_hand="rm /etc/condor/config.d/60-later.conf",
        published=False,
    ),
    look_alike(
        "a file that only root may read",
        "config.role",
        before="chmod 600 /etc/condor/config.d/10-pool.conf",
    ),
    fault(
        "a forgotten switch keeps START false",
        *("config.start", "StartJobs = false", "line 1"),
        config="StartJobs = false\nSTARTD_ATTRS = StartJobs\nSTART = (StartJobs =?= true) && true",
        job=LOST,
        versions=NEWEST,
    ),
    fault(
        "a string where START needs a boolean",
        *("config.start", '"a" gives an error for every job', "50-site.conf, line 1"),
        config='START = "a" && 1',
        job=LOST,
    ),
    look_alike(
        "a number and a job's attribute in START",
        "config.start",
        config='START = 1 && Owner != "a"',
        versions=NEWEST,
    ),
    fault(
        "slots that will not fit at the next start",
        *("config.slots", "SLOT_TYPE_1 = memory=60%"),
        also_warns=("config.current",),
        after=edit("SLOT_TYPE_1 = memory=60%\nNUM_SLOTS_TYPE_1 = 2"),
        versions=NEWEST,
    ),
    warning(
        "a cron job that condor may not run",
        *("config.cron", "STARTD_CRON_SITE_EXECUTABLE"),
        config="use FEATURE : StartdCronPeriodic(site, 60, /opt/site/wrapper)",
        before=wrapper(mode="700"),
        job=None,
        versions=NEWEST,
    ),
    warning(
        "UID_DOMAIN does not cover the access point",
        *("config.uid_domain", "run as user nobody"),
        config="UID_DOMAIN = elsewhere.test",
        versions=NEWEST,
    ),
    fault(
        "DedicatedScheduler names no schedd",
        *("config.dedicated_scheduler", '@cm" (', "cm.pool.test"),
        config='DedicatedScheduler = "DedicatedScheduler@cm"',
        as_condor=False,
        job=LOST,
        submit=PARALLEL_JOB,
    ),
    fault(
        "DedicatedScheduler has no quotes",
        *("config.dedicated_scheduler", "in quotes"),
        config="DedicatedScheduler = DedicatedScheduler@cm.pool.test",
        job=LOST,
        submit=PARALLEL_JOB,
    ),
    look_alike(
        "DedicatedScheduler has two @ and is not in STARTD_ATTRS",
        "config.dedicated_scheduler",
        config='DedicatedScheduler = "DedicatedScheduler@mpi@cm.pool.test"',
        before=lambda pool: pool.configure("SCHEDD_NAME = mpi", pool.cm),
        as_condor=False,
        submit=PARALLEL_JOB,
    ),
    warning(
        "the files changed after the startd read them",
        *("config.current", "the new value of RANK", "60-later.conf", "it has 3"),
        config="RANK = 3",
        after=edit("RANK = 7"),
        job=None,
    ),
    warning(
        "an edit to a knob that a later file adds to",
        *("config.current", "the new value of STARTD_ATTRS", "it has Rack Row"),
        config="Rack = 1\nRow = 2\nSTARTD_ATTRS = Rack",
        before="echo 'STARTD_ATTRS = $(STARTD_ATTRS) Row' > /etc/condor/config.d/70-more.conf",
        after="sleep 1; sed -i /STARTD_ATTRS/d /etc/condor/config.d/50-site.conf",
        job=None,
    ),
    warning(
        "a password that the startd has not read is not quoted",
        *("config.current", "has not read the new value of DB_PASSWORD (/etc/condor"),
        after=edit("DB_PASSWORD = s3cret"),
        job=None,
        versions=NEWEST,
    ),
    look_alike(
        "a file was only touched", "config.current", after="touch /etc/condor/config.d/*", job=None
    ),
]
