"""One line of the table of mounts."""

from nodecheck.model.record import Record

LOCAL_TYPES = ("ext3", "ext4", "xfs", "btrfs", "zfs", "overlay", "tmpfs")
# What a mount answers when it has lost its server or its daemon.
SERVER_ERRORS = (
    *("ESTALE", "ENOTCONN", "EIO", "EHOSTDOWN", "ESHUTDOWN", "ETIMEDOUT", "EREMOTEIO", "ECOMM"),
    *("ECONNABORTED", "ECONNREFUSED", "ECONNRESET", "EHOSTUNREACH", "ENETDOWN", "ENETUNREACH"),
    *("ENODEV", "ENOLINK", "ENXIO", "EPROTO"),
)
_NETWORK_TYPES = (
    *("nfs", "nfs4", "cifs", "smb3", "ceph", "lustre", "gpfs", "beegfs", "panfs", "wekafs"),
    *("afs", "9p", "virtiofs", "ocfs2", "gfs2", "pvfs2"),
)
# As /etc/fstab names those that a helper mounts through FUSE.
_HELPED_TYPES = ("cvmfs", "glusterfs", "davfs", "sshfs", "s3fs", "rclone", "moosefs", "quobyte")


class Mount(Record):
    point: str
    type: str
    source: str
    options: tuple[str, ...] = ()

    @property
    def is_fuse(self) -> bool:
        return self.type.partition(".")[0] in ("fuse", "fuseblk")

    @property
    def is_remote(self) -> bool:
        """A server or a daemon answers for it."""
        return self.type in _NETWORK_TYPES or self.is_fuse

    @property
    def needs_a_server(self) -> bool:
        """Of a line of /etc/fstab."""
        return self.is_remote or self.type in _HELPED_TYPES or "_netdev" in self.options

    @property
    def is_one_accounts(self) -> bool:
        """FUSE refuses all others, root too."""
        return self.is_fuse and "allow_other" not in self.options
