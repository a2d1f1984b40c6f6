"""A stand-in for PBS, enough for the real blahpd to submit a job and ask after it."""

QSUB = "#!/bin/sh\necho 10044.pbs\n"
QSTAT = """#!/bin/sh
for word; do
    case "$word" in
    -1) [ ! -e /etc/pbs-pro ] || exit 2 ;;
    9999*) exit 153 ;;
    esac
done
printf 'Job Id: 10044.pbs\\n    job_state = Q\\n\\n'
"""
MEND_READFP = "sed -i s/self.readfp/self.read_file/ /usr/libexec/blahp/blah.py"
GRID_JOB = "universe = grid\ngrid_resource = batch pbs"
QUICK_HOLDS = """
BATCH_GAHP_CHECK_STATUS_ATTEMPTS = 1
GRIDMANAGER_JOB_PROBE_INTERVAL = 1
INFN_JOB_POLL_INTERVAL = 1
GRIDMANAGER_CONTACT_SCHEDD_DELAY = 1
"""


def install_pbs(host, folder="/usr/bin"):
    for name, script in (("qsub", QSUB), ("qstat", QSTAT), ("qdel", "#!/bin/sh\n")):
        host.write(f"{folder}/{name}", script, mode="755")
    host.sh(f"printf 'pbs_binpath={folder}\\npbs_nochecksubmission=yes\\n' >> /etc/blah.config")
