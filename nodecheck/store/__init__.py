"""Every record that nodecheck stores, with its grade and the version of its format.

A cache may be lost: a later run finds out again. An order may not, since only a person knows it.
To change a record's fields other than by adding one, raise its version and give it an upgrade.
"""

from nodecheck.store.cache import Cache
from nodecheck.store.durable import Order
from nodecheck.store.upgrades import upgrade_run_state_1

MAINTENANCE = Order("maintenance", version=1)
OFFLINE_GPUS = Order("gpus", version=1)

HOOK_STATE = Cache("cron-history", version=2, upgrades={1: upgrade_run_state_1})
AGENT_STATE = Cache("agent-history", version=2, upgrades={1: upgrade_run_state_1})
DELIVERIES = Cache("deliveries", version=1)
CANARY = Cache("canary", version=1)
DOCKER_TEST = Cache("docker", version=1)
GPU_OFFER = Cache("gpu-offer", version=1)
OPENCL_VIEW = Cache("opencl", version=1)
XIDS = Cache("xids", version=1)

# All the startds of a node share these. history.py and agent_report.py say where they are.
RECENT_HISTORY = Cache("recent-history", version=1, is_shared=True)
HISTORY = Cache("history", version=1, is_shared=True)
AGENT_REPORT = Cache("report", version=1, is_shared=True)

# Of an access point. pool/guard/records.py says where they are.
GUARD_STATE = Cache("guard", version=1, is_shared=True)
GUARD_REPORT = Cache("guard-report", version=1, is_shared=True)
READMISSIONS = Cache("readmissions", version=1, is_shared=True)
SEEN_NODES = Cache("seen-nodes", version=1, is_shared=True)  # by `pool`, for each collector
