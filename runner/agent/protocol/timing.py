"""Every wait of the channel and the agent, in seconds. The controller sends them in its hello."""

from typing import NamedTuple


class Timing(NamedTuple):
    heartbeat: float = 5
    silence: float = 20  # A stream that brings nothing for so long is dead.
    patience: float = 90  # The agent exits after so long without its controller.
    rejoin: float = 90  # The same, counted from a stream that was seen to close.
    cancel_grace: float = 5  # A cancelled task that has not ended after so long is left behind.
    orphan: float = 3600  # A task that has outlived its pod for so long is cancelled.

    # How long the controller tries to reach the agent. A call may keep the runtime down, a batch for long.
    reach_idle: float = 120
    reach_call: float = 300
    reach_batch: float = 900
    closing: float = 30

    job_lease: float = 100  # The hold on a node between two Jobs, besides the wait for the next Job.
    reboot_lease: float = 240  # The same until the node goes down, and again from its next boot.

    unit_start: float = 60
    unit_settle: float = 10  # A restarted unit must stay up for so long, if the run has changed files.
    unit_glance: float = 2  # The same, if it has not.
    confirm: float = 45  # After that, the controller must get through, and a new pod start, within this time.
    unproven: float = 3600  # If the cluster makes no new pod, the node stays ready to roll back for so long.
    watch: float = 60  # The guard keeps looking for so long after a change.
