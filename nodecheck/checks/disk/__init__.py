"""EXECUTE and HTCondor's other folders work, and hold what is advertised."""

ORDER = "execute volumes advertised overcommit log spool lock tmp null"
