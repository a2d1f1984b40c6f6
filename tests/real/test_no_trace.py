"""With the default settings, no way of running nodecheck changes a file that is not its own."""

from cases.containers import INSTALL_APPTAINER
from stand_ins.nvidia import install_cards
from testpool.pool import EXECUTE, POCL_VENDOR

# HTCondor's daemons write their logs and addresses whether or not nodecheck runs.
# The stand-in cards note in /run/gpu what is done with them.
CHANGED = """
find / /run /dev -xdev -cnewer /run/mark \\( -path '*nodecheck*' -prune -o -print \\) |
    grep -Ev '^/var/log/condor/([A-Z][A-Za-z]+Log|\\.\\w+_address)$|^/run/(gpu|lock/condor)' |
    sort -u
"""
# A folder's own time changes when nodecheck makes its folder there, or makes and removes a trial.
# HTCondor's programs prove their account by a folder in /tmp.
PARENTS = {"/run", "/run/condor", "/var/lib", "/var/log/condor", "/dev/shm", "/tmp", EXECUTE}


def test_no_file_changes(pool):
    ep = pool.ep
    install_cards(ep)
    ep.sh(f"{INSTALL_APPTAINER}{POCL_VENDOR}")
    pool.install_hook()
    pool.start()
    pool.wait_for_ad("NodeCheckAcceptsJobs")
    ep.sh("touch /run/mark; sleep 0.1; pkill -HUP -f 'cron --watc[h]'")
    for user in ("root", "condor", "alice"):
        for command in ("", "preflight", "agent", "history", "snapshot -"):
            ep.run(f"HOME=~{user} nodecheck {command}", user)
    assert set(ep.sh(CHANGED).split()) <= PARENTS
