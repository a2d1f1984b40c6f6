"""The access point's side: the pool's health by cause, and why a job does not start."""
