"""nodecheck, run by an ordinary user on the access point."""

import json


def ask(pool, arguments):
    """The exit status, and the text with its line breaks undone."""
    done = pool.cm.run(f"nodecheck {arguments}", "alice")
    assert "Traceback" not in done.stderr
    assert all(len(line) <= 80 for line in done.stdout.splitlines())
    return done.returncode, " ".join((done.stdout + done.stderr).split())


def ask_json(pool, arguments):
    return json.loads(pool.cm.run(f"nodecheck {arguments} --format json", "alice").stdout)
