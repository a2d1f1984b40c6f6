"""VacateReasonCode: why a job left a node, to be run again. Below 1000, it is a hold code."""

# Somebody's choice: a person's, the job's policy, the schedd's or the startd's.
_CHOSEN = {
    *(1, 3, 5, 15, 16, 20, 21, 26, 27, 32, 33, 34, 46, 47),
    *(1000, 1001, 1004, 1009, 1010, 1011, *range(1013, 1020), 1022, 1025, 1037),
}
# An interruption with no cause given; a claim that expired, or was preempted, before the start.
_INNOCENT_ONCE = {1005, 1029, 1030}
REMOVED, NO_MATCH = 1023, 1027


def is_a_choice(code: float) -> bool:
    return code in _CHOSEN or code == REMOVED


def is_an_error(code: float) -> bool:
    """Also of a code that is newer than these lists: nearly all that HTCondor adds are."""
    return code > 0 and not is_a_choice(code) and code not in _INNOCENT_ONCE
