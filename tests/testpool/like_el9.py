"""The test pool, as near to EL9 as Debian comes."""

import subprocess

from testpool import roots
from testpool.pool import Pool

_PREFIX = "/opt/el9"
# EL9 has Python 3.9, util-linux 2.37, coreutils 8.32 and bash 5.1.
_PROGRAMS = ("python=3.9", "util-linux=2.36", "coreutils=8.31", "bash=5.1")
# The paths are those of HTCondor's own rpm.
_DISGUISE = f"""
rm -r /opt/nodecheck /usr/local/bin/nodecheck
cd {_PREFIX}/bin
for program in *; do [ ! -e "/usr/bin/$program" ] || echo "$PWD/$program"; done |
    grep -v -e mknod -e mount | xargs /usr/bin/busybox cp -sf -t /usr/bin
ln -sf bash /usr/bin/sh
install -d -o condor -g condor /var/lib/condor/spool
ln -s ../lib/condor/spool /var/spool/condor
ln -s ../lib/condor /usr/lib64/condor
sed -i -e '/^SPOOL /s|=.*|= /var/lib/condor/spool|' -e '/^LIB /s|=.*|= /usr/lib64/condor|' \\
    /etc/condor/condor_config
rpm --install --justdb /root/base.rpm
"""
# So that rpm can check what nodecheck requires.
_BASE_SPEC = """
Name: base
Version: 9
Release: 1
Summary: What EL9 provides
License: Unspecified
BuildArch: noarch
Provides: /bin/sh, python3 = 3.9.21-2.el9
%description
%files
"""


def layer():
    return roots.from_conda_forge("el9", _PREFIX, *_PROGRAMS)


class PoolLikeEl9(Pool):
    """Its hosts have no nodecheck until a test installs the rpm."""

    def __init__(self, version, folder):
        (spec := folder / "base.spec").write_text(_BASE_SPEC)
        subprocess.run(["rpmbuild", "--quiet", "-bb", f"-D_topdir {folder}", spec], check=True)
        self._base = next(folder.glob("RPMS/*/base-*.rpm"))
        super().__init__(version)

    def _boot(self, name):
        if name == "gw":
            return super()._boot(name)
        host = super()._boot(name, layer())
        host.copy(self._base, "/root/base.rpm")
        host.sh(_DISGUISE)
        return host
