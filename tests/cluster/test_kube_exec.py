"""A pod that runs, on a node whose runtime cannot start a process in it."""

import asyncio
import re

from tests.cluster.test_kube_faults import explanation

FILL_TMP = "mount -t tmpfs -o size=4k tmpfs /tmp && head -c 4096 /dev/zero > /tmp/fill"


def test_a_full_tmp_is_named(lab, new_node):
    node = new_node()
    node.sh(FILL_TMP)
    told = asyncio.run(explanation(lab, node.name))
    assert re.search("runtime cannot start a process.*no space left on device => .* in /tmp", told), told
