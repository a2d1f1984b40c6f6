"""HTCondor on this host: its configuration, daemons, logs and programs."""
