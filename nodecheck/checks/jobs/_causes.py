"""The checks that can say more exactly why jobs do not start."""

KNOWN_CAUSES = (
    *("disk.execute", "disk.log", "disk.null", "disk.advertised", "mounts.required"),
    *("config.starter", "config.job_wrapper", "config.slot_users", "config.booleans"),
    *("config.syntax", "containers.apptainer", "containers.docker", "containers.userns"),
)
