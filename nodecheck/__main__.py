"""The entry point."""

import atexit
import gc
import os
import signal
import sys

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


def main() -> None:
    if "cron" in sys.argv[1:2]:  # until the hook is ready to answer one with an ad
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    gc.disable()  # a run is short, and collecting would copy the pages that children share
    _open_standard_streams()
    for number in _STOP_SIGNALS:
        signal.signal(number, _unwind)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if inherited as ignored, statuses are lost
    _load_msgspec_alone()
    if sys.argv[1:] == ["cron"]:  # the frequent run has no options, and need not load click
        from nodecheck.node.hook import run_hook

        run_hook()
        os._exit(0)  # nothing is buffered, and taking Python apart would add a tenth to the cost
    elif sys.argv[1:] == ["cron", "--watch"]:
        from nodecheck.node.watch import watch

        watch()
    else:
        from nodecheck.cli.main import run_command

        atexit.register(gc.freeze)  # else Python's last collection adds a sixth to a short command
        run_command(sys.argv[1:])


def _open_standard_streams() -> None:
    """The startd closes stdin, so the first file opened would take its place."""
    while (spare := os.open("/", os.O_RDONLY)) <= 2:  # unlike /dev/null, this cannot be broken
        os.set_inheritable(spare, True)
    os.close(spare)


def _load_msgspec_alone() -> None:
    """It loads typing_extensions if it can, which no record needs and which costs some 10 ms."""
    sys.modules["typing_extensions"] = None  # type: ignore[assignment]
    import msgspec  # noqa: F401

    del sys.modules["typing_extensions"]


def _unwind(number: int, _: object) -> None:
    """Leave through every `finally`, which ends the children. Once is enough."""
    for other in _STOP_SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    sys.exit(128 + number)


if __name__ == "__main__":
    main()
