"""The waits of the Job transport and the agent, in seconds. The controller sends them in its hello."""

from typing import NamedTuple, Self

_IDLE_BEATS_PER_SECOND = 50  # Of all of a run's streams together.
_LONGEST_IDLE_BEAT = 30  # So that the pods of a killed run still end within two minutes.


class Timing(NamedTuple):
    # How long the controller bears with a pod that does not start or cannot be reached.
    doubt: float = 4  # A trouble that may pass is given so long to do so.
    returning_doubt: float = 120  # The same where the play itself may have restarted the kubelet.
    dial: float = 20  # For the API server to open one exec stream.
    silent_exec: float = 40  # For the first answer of a pod that runs.
    probe_after: float = 2  # A kubelet that has not taken up the pod by then is probed.
    probe: float = 3
    stale_kubelet: float = 15  # The age of its Lease, which it renews every 10 s.
    pod_removal: float = 10  # The run ends if none of its pods goes away for so long.
    canary_pause: float = 2

    heartbeat: float = 5
    idle_pause: float = 0  # Added to it between requests. Both ends allow for that.
    silence: float = 20  # A stream that brings nothing for so long is dead.
    patience: float = 90  # The agent exits after so long without its controller.
    rejoin: float = 90  # The same, counted from a stream that was seen to close.
    cancel_grace: float = 5  # A cancelled task that has not ended after so long is left behind.
    orphan: float = 3600  # A task that has outlived its pod for so long is cancelled.

    # How long the controller tries to reach the agent. A call or a pipeline may keep the runtime down.
    reach_idle: float = 120
    reach_call: float = 300
    reach_pipeline: float = 900
    closing: float = 30

    job_lease: float = 100  # The hold on a node between two Jobs, besides the wait for the next Job.
    reboot_lease: float = 240  # The same until the node goes down, and again from its next boot.

    unit_start: float = 60
    unit_settle: float = 10  # A restarted unit must stay up for so long, if the run has changed files.
    unit_glance: float = 2  # The same, if it has not.
    confirm: float = 45  # After that, the controller must get through, and a new pod start, within this time.
    unproven: float = 3600  # If the cluster makes no new pod, the node stays ready to roll back for so long.
    trial: float = 30  # After a change to a firewall, a second stream must arrive within this time.
    watch: float = 60  # The guard keeps looking for so long after a change.

    def among(self, streams: int) -> Self:
        """A node waits longer the more others there are, so a fixed pace would cost the fleet's square."""
        pause = min(streams / _IDLE_BEATS_PER_SECOND, _LONGEST_IDLE_BEAT) - self.heartbeat
        return self._replace(idle_pause=pause, patience=self.patience + pause) if pause >= 1 else self
