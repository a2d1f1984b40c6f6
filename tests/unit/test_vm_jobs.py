"""What the logs and the ads say of VM jobs, in the words of HTCondor 25.0 and QEMU 10."""

import pytest

from nodecheck.condor.job_outcome import Blame
from nodecheck.condor.jobs import is_waiting
from nodecheck.condor.logs import time_of
from nodecheck.condor.starter_log import BANNER, starter_runs
from nodecheck.condor.vm_gahp import why_no_guest
from nodecheck.pool.job_story import Past, held
from nodecheck.probes.host.vm import VmSetup
from samples import ad, report, slots

STAMP = "01/02/26 03:04:05 "
THEN = time_of(STAMP)
QEMU = "2026-01-02T03:04:04.8Z qemu-system-x86_64: "
EXITED = "internal error: process exited while connecting to monitor: "
DISK = '-blockdev {"driver":"file","filename":"/a.img","cache":{"direct":true}}: '
DENIED = "Could not open '/a.img': Permission denied"
NO_NETWORK = "Network not found: no network with matching name 'default'"
BAD_DISK = "VMGAHP_ERR_JOBCLASSAD_KVM_INVALID_DISK_PARAM"


def failure(words):
    return f"{STAMP}Failed to create libvirt domain: {words}\n{STAMP}VM-GAHP initialized\n"


@pytest.mark.parametrize(
    ("logged", "expected"),
    [
        (NO_NETWORK, NO_NETWORK),
        (EXITED + QEMU + DISK + DENIED, DENIED),
        (f"{EXITED}qemu-kvm: warning: an old CPU\n{QEMU}{DISK}{DENIED}", DENIED),
        (f"{EXITED}{QEMU}-accel kvm: failed to initialize kvm", "failed to initialize kvm"),
        ("Cannot open /var/lib/qemu-images/a: gone", "Cannot open /var/lib/qemu-images/a: gone"),
    ],
)
def test_the_cause_is_taken_from_the_gahps_log(logged, expected):
    assert why_no_guest(failure("an earlier one") + failure(logged), THEN + 5) == expected


@pytest.mark.parametrize("reported", [THEN - 1, THEN + 3600])
def test_another_guests_failure_is_not_given_as_the_cause(reported):
    assert why_no_guest(failure(NO_NETWORK), reported) == ""


@pytest.mark.parametrize(("error", "cause"), [(DENIED, DENIED), ("", "VMGAHP_ERR_INTERNAL")])
def test_a_guest_that_turned_has_vm_off_is_named_and_needs_no_restart(error, cause):
    offline = slots({"HasVM": False, "VMOfflineReason": "VMGAHP_ERR_INTERNAL"})
    found = report(VmSetup("kvm", False, guest_error=error), offline).findings["vm.advertised"]
    assert found.summary.endswith(f"HasVM off: {cause}")
    assert found.remedy.endswith("condor_update_machine_ad /dev/stdin")


def run_of(*lines):
    first = BANNER, "Failed to convert DOCKER_NETWORK_NAME=docker0 to an IP address."
    begun = "Starting a VM universe job with ID: 1.0", "VMGAHP server pid=7"
    (run,) = starter_runs("".join(f"{STAMP}{one}\n" for one in (*first, *begun, *lines)), "log")
    return run


def test_a_guest_counts_as_started_while_it_runs_and_as_a_success_after():
    running = "StartJob for VM succeeded"
    assert not run_of().started
    assert (run_of(running).started, run_of(running).ended) == (True, 0)
    assert run_of(running, "Process exited, pid=7, status=0").status == 0


def test_a_guest_that_fails_is_told_without_the_starters_harmless_errors():
    words = "Failed to launch VM universe job (VMGAHP_ERR_INTERNAL)."
    assert run_of(words, "Failed to start job, exiting").failure.words == words


def test_a_disk_that_a_job_names_wrongly_is_the_jobs_fault_and_is_explained():
    words = f"Job failed to launch, potentially because of a user's mistake. ({BAD_DISK})"
    assert run_of(words, "Failed to start job, exiting").failure.blame is Blame.JOB
    job = ad(ClusterId=1, ProcId=0, HoldReason=f"Error from slot1@n.test: {BAD_DISK}")
    assert "a file in its vm_disk is missing there" in held(job, Past()).summary


def test_a_job_runs_before_the_schedd_has_counted_its_start():
    assert is_waiting(ad(JobStatus=2, NumJobStarts=0))
    assert not is_waiting(ad(JobStatus=2, NumJobStarts=0, JobCurrentStartExecutingDate=5))
