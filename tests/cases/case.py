"""One row of the fault table, and how it is played on a pool."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Optional, Union

from nodecheck.checks import declaration
from nodecheck.model.finding import COMMON_CODES
from nodecheck.node.snapshots import replay_snapshot
from nodecheck.outputs.json import document
from nodecheck.snapshot.form import disagreements, snapshot_in
from testpool.hook import install_waiting_hook, printed_ad, published_ad
from testpool.host import Report, wait_until
from testpool.pool import HELD, NO_OUTPUT, Pool
from testpool.roots import SUITES
from testpool.versions import is_sampled

# A shell script for the execute node, or a function of the pool.
Step = Union[str, Callable[[Pool], object]]
RUNS, LOST = "runs", "lost"


@dataclass(frozen=True)
class Case:
    name: str
    check: str  # the one check that fails; of a look-alike, the one that might be fooled
    status: str = "fail"
    says: tuple[str, ...] = ()  # words of its summary or remedy
    blocks: tuple[str, ...] = ()
    also_warns: tuple[str, ...] = ()
    config: str = ""  # of the execute node
    settings: str = ""
    before: Step = ""  # before HTCondor starts
    after: Step = ""  # once the node is in the pool
    joins: bool = True
    options: str = ""  # of nodecheck
    environment: str = ""  # of the shell that runs it
    as_condor: bool = True  # whether the hook's account must reach the same finding
    in_the_ad: str = ""  # its status there, if the hook and the agent cannot see all of it
    published: bool = True  # whether the startd can be asked to run the hook, and for its ad
    silent: bool = False  # it rests on a timeout, which the hook doubts once
    job: Optional[str] = None  # what becomes of a real job
    submit: str = ""
    by_hand: Step = ""  # what the remedy's comments ask of the admin
    versions: tuple[str, ...] = tuple(SUITES)
    needs_kvm: bool = False  # and so the emulated machine

    @property
    def id(self):
        return re.sub(r"[^\w.]+", "-", f"{self.check}-{self.name}").strip("-")

    @property
    def is_fault(self):
        return self.status == "fail"


def fault(name, check, *says, **details):
    return Case(name, check, "fail", says, **details)


def warning(name, check, *says, **details):
    """Jobs run, but someone should look."""
    return Case(name, check, "warn", says, **{"job": RUNS, **details})


def look_alike(name, check, *says, status="ok", **details):
    return Case(name, check, status, says, **{"job": RUNS, **details})


def perform(step, pool):
    if callable(step):
        step(pool)
    elif step:
        pool.ep.sh(step)


def stage(case, pool):
    pool.configure(case.config)
    if case.joins and not case.check.startswith("daemons."):  # so only a remedy ends the startd
        pool.configure("MASTER_BACKOFF_CONSTANT = 1", name="20-quick-restart.conf")
    if case.settings:
        pool.ep.write("/etc/nodecheck/nodecheck.toml", case.settings)
    if case.published:
        install_waiting_hook(pool, case.options)
    perform(case.before, pool)
    if case.joins:
        pool.start()
    else:
        pool.start_central_manager()
        pool.start_node()
    perform(case.after, pool)


def has_a_listed_code(found):
    codes = {*declaration(found["id"]).codes, *COMMON_CODES}
    return found["status"] in ("ok", "skip") or found["code"] in codes


def mismatch(case, report):
    """How the report differs from what the case expects; empty if it does not."""
    found = report[case.check]
    wording = f"{found['summary']}\n{found['remedy']}\n{found['evidence']}"
    expectations = {
        f"{case.check} to be {case.status}": found["status"] == case.status,
        "no other failure": report.having("fail") <= {case.check},
        "no other warning": report.having("warn") <= {case.check, *case.also_warns},
        "a code that explain lists": has_a_listed_code(found),
        "nothing unknown": not report.having("unknown") - {case.check},
        f"it to block {case.blocks}": tuple(found["blocks"]) == case.blocks,
        **{f"the words {words!r}": words in wording for words in case.says},
    }
    unmet = [what for what, met in expectations.items() if not met]
    return f"expected {', '.join(unmet)}; got {found}\n{report}" if unmet else ""


def diagnose(case, pool):
    """nodecheck's report, once the fault has had time to show."""
    patience = time.monotonic() + (pool.patience / 5 if case.status in ("fail", "warn") else 0)
    while True:
        report = pool.ep.nodecheck(case.options, environment=case.environment)
        if not mismatch(case, report) or time.monotonic() > patience:
            return report
        time.sleep(0.5)


def assert_it_stays(case, pool):
    """Once a finding has shown, no later run gets a second try: a check that flaps fails here."""
    if is_sampled(case.name, one_in=8):
        assert_a_snapshot_tells_it(case, pool)
        user = "condor" if case.as_condor else "root"
        report = pool.ep.nodecheck(case.options, user, case.environment)
        assert not mismatch(case, report), f"again as {user}, {mismatch(case, report)}"
    if not case.as_condor:
        pool.ep.run(f"nodecheck agent {case.options}")

    def next_ad():
        return published_ad(pool) if case.published else printed_ad(pool, case.options)

    if case.silent:
        first = next_ad()
        assert case.check in first["NodeCheckUnknown"].split(","), first["NodeCheckReason"]
        assert first["NodeCheckFailed"] == first["NodeCheckBlockedBy"] == ""
    for _ in range(2):
        assert_ad_agrees(case, next_ad())


def masked_snapshot(case, pool):
    return pool.ep.sh(f"{case.environment} nodecheck snapshot --mask {case.options} -")


def judged_again(snapshot):
    return Report(document(replay_snapshot(snapshot)[0]), 0)


def assert_a_snapshot_tells_it(case, pool):
    """Taken by root, masked, and judged here, where there is no HTCondor."""
    taken = snapshot_in((text := masked_snapshot(case, pool)).encode())
    assert disagreements(taken.findings, replay_snapshot(taken)[0]) == []
    wordless = replace(case, says=())
    assert not (unmet := mismatch(wordless, judged_again(taken))), f"replayed, {unmet}"
    assert re.findall(r".{,40}(?:pool\.test|198\.51\.100\.|192\.0\.2\.|alice).{,20}", text) == []


def assert_ad_agrees(case, ad):
    status, blocks = (case.in_the_ad, ()) if case.in_the_ad else (case.status, case.blocks)
    lists = {"fail": "Failed", "warn": "Warned", "unknown": "Unknown"}
    found = {
        check: word
        for word, name in lists.items()
        for check in filter(None, ad[f"NodeCheck{name}"].split(","))
        if not (word == "warn" and check in case.also_warns)
    }
    assert found == ({case.check: status} if status in lists else {}), (
        found,
        ad["NodeCheckReason"],
    )
    assert status != "fail" or ad["NodeCheckCode"].startswith(f"{case.check}:")
    assert ad["NodeCheckBlockedBy"] == ",".join(f"{case.check}:{kind}" for kind in blocks)
    for kind in ("", "Gpu", "Vm", "Container"):
        assert ad[f"NodeCheckAccepts{kind}Jobs"] == {"all", kind.lower()}.isdisjoint(blocks)


def try_job(case, pool):
    """Submit a real job. Gives its id, and whether it runs or is lost."""
    job = pool.submit(NO_OUTPUT + case.submit)
    if case.job == RUNS:
        wait_until(lambda: pool.finished(job), "the job to finish")
        return job, RUNS

    def has_had_its_chance():
        rejected, status, matched = (
            *pool.job(job, "LastRejMatchTime JobStatus LastMatchTime").split(),
            "",
            "",
            "",
        )[:3]
        waited = matched.isdigit() and time.time() > int(matched) + 3
        return not status or rejected.isdigit() or status == HELD or waited

    with suppress(TimeoutError):  # the negotiator passes over a pool with no slots
        wait_until(has_had_its_chance, "the negotiator", seconds=pool.negotiation_seconds)
    time.sleep(0.5)  # for the history
    return job, RUNS if pool.finished(job) else LOST


def follow_remedy(case, pool, report):
    """Do as the finding says, and wait for it to clear."""
    perform(case.by_hand, pool)
    pool.paste(report[case.check]["remedy"])
    latest = report

    def cleared():
        nonlocal latest
        latest = pool.ep.nodecheck(case.options, environment=case.environment)
        return latest[case.check]["status"] != case.status and not latest.having("fail")

    try:
        wait_until(cleared, "the remedy to work", pool.patience / 2)
    except TimeoutError:
        raise AssertionError(f"{report[case.check]['remedy']}\nleft:\n{latest}") from None
