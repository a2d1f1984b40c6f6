"""The part of a job's ad that tells of its latest attempt. Typed, since millions are decoded."""

from typing import Optional, Union, get_args

import msgspec

from nodecheck.condor.ads import Ad, parse_ads
from nodecheck.model.record import Record

Number = Optional[float]
Text = Optional[str]
Amount = Union[float, str, None]  # it is often an expression


class JobRecord(Record, gc=False):
    """The fields are named as the attributes are."""

    ClusterId: Number = None
    ProcId: Number = None
    Owner: Text = None
    Cmd: Text = None
    RequestCpus: Amount = None
    RequestGPUs: Amount = None
    RequestMemory: Amount = None
    JobUniverse: Number = None
    JobStatus: Number = None
    NumShadowStarts: Number = None
    TotalSuspensions: Number = None
    NodeCheckTry: Optional[bool] = None
    # Where
    RemoteHost: Text = None
    LastRemoteHost: Text = None
    RemotePool: Text = None
    LastRemotePool: Text = None
    PublicClaimId: Text = None
    LastPublicClaimId: Text = None
    AssignedGPUs: Text = None
    MachineAttrGLIDEIN_ResourceName0: Text = None
    MachineAttrGLIDEIN_Site0: Text = None
    MATCH_EXP_JOBGLIDEIN_ResourceName: Text = None
    MATCH_EXP_JOB_GLIDEIN_Site: Text = None
    MATCH_GLIDEIN_Site: Text = None
    # When
    JobCurrentStartDate: Number = None
    JobCurrentStartExecutingDate: Number = None
    ActivationExecutionDuration: Number = None
    EpochWriteDate: Number = None
    CompletionDate: Number = None
    EnteredCurrentStatus: Number = None
    LastRemoteWallClockTime: Number = None
    RemoteWallClockTime: Number = None
    LastVacateTime: Number = None
    JobDisconnectedDate: Number = None
    JobCurrentReconnectAttempt: Number = None
    # How it ended
    ExitCode: Number = None
    ExitBySignal: Optional[bool] = None
    ExitSignal: Number = None
    VacateReasonCode: Number = None
    VacateReason: Text = None
    HoldReasonCode: Number = None
    HoldReason: Text = None
    # Its files
    Iwd: Text = None
    Err: Text = None
    Out: Text = None
    UserLog: Text = None
    DAGManNodesLog: Text = None


ATTRIBUTES = JobRecord.__struct_fields__
_READERS = {
    field.name: {str: Ad.text, float: Ad.number, bool: Ad.flag}[get_args(field.type)[0]]
    for field in msgspec.structs.fields(JobRecord)
}
_DECODER = msgspec.json.Decoder(list[JobRecord])


def record_of(job: Ad) -> JobRecord:
    """An attribute of another type counts as missing."""
    return msgspec.convert({name: read(job, name) for name, read in _READERS.items()}, JobRecord)


def records_in(listed: bytes) -> list[JobRecord]:
    """Raises ValueError unless it is a list of ads in JSON."""
    try:
        return _DECODER.decode(listed)
    except (
        msgspec.DecodeError,
        UnicodeError,
        RecursionError,
    ):  # a user can write anything in an ad
        return list(map(record_of, parse_ads(listed.decode(errors="replace"))))
