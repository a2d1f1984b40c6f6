"""Read the machine and return facts. All I/O is here, and no judgement."""
