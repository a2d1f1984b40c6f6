"""Records a release: `python -m releases COMMIT`, in tests/."""

import json
import subprocess
import sys
from pathlib import Path

from releases import STORES, interface, start_a_node_with_something_to_say
from stand_ins.nvidia import xid
from testpool import roots
from testpool.cache import CHECKOUT
from testpool.host import ENVIRONMENT
from testpool.pool import Pool

archive = subprocess.check_output(["git", "-C", CHECKOUT, "archive", sys.argv[1], "nodecheck"])
with Pool("25") as pool:
    package = Path("/", roots.package_in(roots.layers("25")[-1]))
    for host in (pool.ep, pool.cm):
        unpack = host.command(f"rm -r {package}; tar -x -C {package.parent}")
        subprocess.run(unpack, input=archive, env=ENVIRONMENT, check=True)
    start_a_node_with_something_to_say(pool)
    files = {
        "interface.json": json.dumps(interface(pool), indent=1),
        "nodecheck.toml": pool.ep.sh("cat /etc/nodecheck/nodecheck.toml"),
    }
    # So that every record has something in it.
    pool.ep.sh(xid(79))
    pool.ep.run("nodecheck agent")
    pool.wait_for_ad('NodeCheckGpusOut != ""')
    pool.ep.sh(f"nodecheck gpu offline {pool.advertised('NodeCheckGpusOut')[0]}")
    pool.ep.sh("nodecheck silence disk.tmp --reason ticket --until 3000d --by carol")
    pool.ep.sh("nodecheck close --reason disks --by carol")
    for store, path in STORES.items():
        for name in pool.ep.sh(f"cd {path}; ls *.json").split():
            files[f"{store}/{name}"] = pool.ep.sh(f"cat {path}/{name}")
    folder = Path(__file__).with_name(pool.ep.sh("nodecheck --version").split()[-1])
folder.mkdir()
for name, text in files.items():
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text + "\n")
