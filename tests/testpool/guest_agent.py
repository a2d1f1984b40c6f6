"""Runs commands on the emulated machine through QEMU's guest agent, which needs no network.

As a program it stands in for ssh: `python -m testpool.guest_agent SOCKET ... COMMAND`.
"""

import base64
import json
import socket
import subprocess
import sys
import time

from testpool.host import ENVIRONMENT


class GuestAgent:
    def __init__(self, path):
        self.path = path

    def answers(self):
        try:
            return self._ask("guest-ping", patience=2) == {}
        except OSError:
            return False

    def start(self, command, stdin=b""):
        """Gives the process id."""
        options = {"input-data": base64.b64encode(stdin).decode()} if stdin else {}
        options |= {"capture-output": True, "env": list(map("=".join, ENVIRONMENT.items()))}
        return self._ask("guest-exec", path=command[0], arg=command[1:], **options)["pid"]

    def run(self, command, stdin=b"", timeout=1200):
        pid, deadline = self.start(command, stdin), time.monotonic() + timeout
        while not (ended := self._ask("guest-exec-status", pid=pid))["exited"]:
            assert time.monotonic() < deadline, f"the machine did not finish {command}"
            time.sleep(0.2)
        stdout, stderr = (base64.b64decode(ended.get(f"{one}-data", "")) for one in ("out", "err"))
        return subprocess.CompletedProcess(command, ended.get("exitcode", -1), stdout, stderr)

    def _ask(self, command, patience=300, **arguments):
        """Answers to earlier questions that were given up on are passed over."""
        question = {"execute": command, "arguments": arguments, "id": time.monotonic_ns()}
        with socket.socket(socket.AF_UNIX) as line:
            line.settimeout(patience)
            line.connect(self.path)
            line.sendall(json.dumps(question).encode() + b"\n")
            answers = map(json.loads, line.makefile())
            answer = next(one for one in answers if one.get("id") == question["id"])
        assert "return" in answer, answer
        return answer["return"]


if __name__ == "__main__":
    given = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
    done = GuestAgent(sys.argv[1]).run(["env", "HOME=/root", "sh", "-c", sys.argv[-1]], given)
    sys.stdout.buffer.write(done.stdout)
    sys.stderr.buffer.write(done.stderr)
    sys.exit(done.returncode)
