"""The line of the recap that says that a node stays cordoned."""

import shlex

from runner.model.hosts import Node

TOPIC = "cordon"


def release_command(context: str, node: Node) -> str:
    return shlex.join(["kubectl", "--context", context, "uncordon", node.name])
