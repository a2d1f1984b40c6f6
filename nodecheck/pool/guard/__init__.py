"""The guard: a schedd runs it, to follow its jobs and keep them off the nodes that lose them.

the record of each attempt -> recent -> streaks, the judge -> exclusions -> the schedd's rule
"""
