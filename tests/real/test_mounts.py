"""Mounts that only seem to work, and those that only seem not to."""

from cases.mounts import HANG, RESUME, fuse
from stand_ins.cut_off import RECONNECT, cut_off, mount_data
from testpool.gate import assert_kept_away

SETTINGS = "/etc/nodecheck/nodecheck.toml"


def found(host, check, user="condor"):
    finding = host.nodecheck(f"--only {check}", user)[check]
    return f"{finding['status']}: {finding['summary']}"


def test_a_file_is_opened_without_a_trace_and_one_bad_file_proves_nothing(one_pool):
    ep = one_pool.ep
    mount_data(ep)
    ep.sh("cd /srv/export; mkfifo pipe; truncate -s 9M on-tape; head -c 2M /dev/zero > big")
    ep.sh(cut_off())
    assert found(ep, "mounts.remote").endswith("answering; no file to open was found on 1")

    ep.sh("cd /srv/export; mkdir -p a/b/c/d; echo x > a/b/c/d/file; touch -d 2001-01-01 a/b/c/d/*")
    for error in ("ESHUTDOWN", "EIO", "ESTALE", "ENOTCONN"):
        ep.sh(f"{cut_off(error)}; echo x > /srv/export/a/b/c/d/other; ls /data/a/b")
        for user in ("root", "condor"):
            assert "warn: /data (fuse" in (words := found(ep, "mounts.remote", user)), error
            assert "no file on it opens" in words

    ep.sh(f"{RECONNECT}; cd /srv/export; rm a/b/c/d/other; echo x > deep/path/damaged")
    times = "stat -c '%x %y %z' /srv/export/a/b/c/d/file"
    before = ep.sh(times)
    assert found(ep, "mounts.remote") == "ok: 1 network or FUSE mount answering"
    ep.write(SETTINGS, '[mounts]\nrequired = ["/data/deep/path"]')
    assert found(ep, "mounts.required").startswith("ok")
    assert ep.sh(times) == before
    ep.sh("chmod 600 /srv/export/a/b/c/d/file")
    assert found(ep, "mounts.required").startswith("ok")


def test_a_required_mount_that_opens_no_file_keeps_jobs_away(one_pool):
    pool = one_pool
    mount_data(pool.ep)
    pool.ep.sh("echo x > /srv/export/file; echo x > /srv/export/damaged")
    pool.ep.write(SETTINGS, '[mounts]\nrequired = ["/data/deep/path"]')
    pool.install_hook("--enforce")
    pool.start()
    reading = "executable = /bin/cat\narguments = /data/file"
    pool.run_job(reading)
    pool.ep.sh(cut_off())
    pool.wait_for_ad('NodeCheckBlockedBy == "mounts.required:all"')
    assert_kept_away(pool, job := pool.submit(reading))
    pool.ep.sh(RECONNECT)
    pool.wait_until_finished(job)


MANY = """
mkdir -p /srv/one /srv/last /m/last; echo x > /srv/one/file
bindfs -o attr_timeout=0,entry_timeout=0,allow_other,fsname=server:/last /srv/last /m/last
mkdir /m/0; bindfs -o allow_other,fsname=server:/one /srv/one /m/0
for n in $(seq 79); do mkdir /m/$n; mount --bind /m/0 /m/$n; done
mkdir /m/80; mount --bind /m/last /m/80; umount /m/last
"""


def test_every_one_of_many_mounts_is_tried(one_pool):
    ep = one_pool.ep
    ep.sh(MANY)
    assert found(ep, "mounts.remote").startswith("ok: 81 network")
    ep.sh(HANG)
    assert found(ep, "mounts.remote").startswith("warn: /m/80 (fuse")
    ep.sh(f"{RESUME}; pkill -STOP -n bindfs")
    finding = ep.nodecheck("--only mounts.remote")["mounts.remote"]
    assert (finding["code"], len(finding["subjects"])) == ("hangs", 8)
    assert "73 more mounts not tried" in str(finding)
    ep.sh(RESUME)


FSTAB = r"""
# old:/home /commented nfs defaults 0 0
/dev/sdz /local xfs defaults,nofail 0 0
/dev/sdy none swap _netdev 0 0
nfs:/rare /rare nfs noauto 0 0
nfs:/idle /idle nfs4 noauto,x-systemd.automount 0 0
nfs:/data /data/ nfs defaults 0 0
nfs:/spaced /my\040data nfs defaults 0 0
nfs:/linked /link/below nfs defaults 0 0
"""


def test_only_what_fstab_wants_mounted_now_is_missed(one_pool):
    ep = one_pool.ep
    ep.write("/etc/fstab", FSTAB)
    ep.sh(fuse("/srv/export", "/data"))
    ep.sh("""
        mkdir -p '/my data' /real/below; ln -s real /link
        mount --bind /data '/my data'; mount --bind /data /link/below
    """)
    assert found(ep, "mounts.fstab").startswith("ok: 3 network")
    ep.sh("umount '/my data' /real/below; mkdir -p /run/systemd/system")
    finding = ep.nodecheck("--only mounts.fstab", "condor")["mounts.fstab"]
    assert (finding["status"], finding["subjects"]) == (
        "warn",
        ["/idle", "/my data", "/link/below"],
    )
