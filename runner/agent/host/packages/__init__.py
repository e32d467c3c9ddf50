"""The back ends of the package modules. They drive the command-line tools, so a node needs no Python."""

from runner.agent.host.packages.locks import wait_until_idle

__all__ = ["wait_until_idle"]
