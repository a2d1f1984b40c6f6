"""HTCondor's own formats: knobs, ads, addresses, logs. No I/O."""
