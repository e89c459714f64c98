"""A Ray cluster of two one-core nodes on loopback, which lives until its standard input closes.

It prints its address and the process ids of its two raylets, and again after each order: "kill" or "add".
"""

import json
import os
import sys

from sublink.batch.cluster import NO_TPU, PRIVATE, without_api_server

os.environ.update(PRIVATE)
from ray.cluster_utils import Cluster

NODE = {"num_cpus": 1, "resources": NO_TPU, "object_store_memory": 80 << 20, "include_dashboard": False}
# Notice a dead node within seconds, but not so soon that a busy machine looks dead.
HEALTH = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_failure_threshold": 5,
}


def report():
    raylets = [node.all_processes["raylet"][0].process.pid for node in cluster.list_all_nodes()]
    print(json.dumps([cluster.address, raylets]), flush=True)


with without_api_server():
    cluster = Cluster(enable_token_auth=False)
    cluster.add_node(**NODE, _system_config=HEALTH)
    second = cluster.add_node(**NODE)
report()
for order in sys.stdin:
    if order.strip() == "kill":
        cluster.remove_node(second, allow_graceful=False)
    else:
        second = cluster.add_node(**NODE)
    report()
cluster.shutdown()
