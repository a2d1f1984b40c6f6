"""A host that passes jobs to PBS or Slurm can follow them there."""

ORDER = "config commands status"
