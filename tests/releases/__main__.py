import json
from pathlib import Path

from nodecheck import __version__
from releases import HISTORY, REPORT, interface, start_a_node_with_something_to_say
from testpool.pool import Pool

with Pool("25") as pool:
    start_a_node_with_something_to_say(pool)
    files = {
        "interface.json": json.dumps(interface(pool), indent=1),
        "nodecheck.toml": pool.ep.sh("cat /etc/nodecheck/nodecheck.toml"),
        "cron-history.json": pool.ep.sh(f"cat {HISTORY}"),
        "report.json": pool.ep.sh(f"cat {REPORT}"),
        "90-nodecheck.conf": pool.ep.sh("nodecheck condor-config --enforce"),
    }
folder = Path(__file__).with_name(__version__)
folder.mkdir()
for name, text in files.items():
    (folder / name).write_text(text + "\n")
