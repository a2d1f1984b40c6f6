"""The daemons of this installation run and answer."""

ORDER = "master startd procd shared_port slots restarts"
