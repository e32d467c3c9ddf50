"""What a watch does about a failure: wait and try again, warn, or end."""

import time
from collections.abc import Callable

from runner.kube.client import api
from runner.kube.client.answers import WrongAnswer
from runner.kube.client.api_errors import ApiError
from runner.model.errors import ClusterError, KplayError

WARN_AFTER_SECONDS = 3.0
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2.0


class WatchRetries:
    """`warned` holds the failures that the user has been told of, for all of a cluster's watches."""

    def __init__(self, warn: Callable[[KplayError], None], warned: set[str]) -> None:
        self._warn, self._warned = warn, warned
        self._has_worked = False
        self._failing_since: float | None = None
        self._refused_since: float | None = None
        self._pause = FIRST_PAUSE

    def worked(self) -> None:
        if self._failing_since is not None:
            self._warned.clear()
        self._has_worked, self._pause = True, FIRST_PAUSE
        self._failing_since = self._refused_since = None

    def pause_after(self, error: ClusterError, may_pass: bool) -> float:
        """Seconds until the next try. Raises the error if there is to be none."""
        now = time.monotonic()
        self._failing_since = self._failing_since or now
        self._refused_since = None if may_pass else self._refused_since or now
        if self._refused_since and now >= self._refused_since + self._patience(error):
            raise error
        if now >= self._failing_since + WARN_AFTER_SECONDS and error.message not in self._warned:
            self._warned.add(error.message)
            self._warn(KplayError(f"a watch failed, and is being tried again: {error.message}", error.remedy))
        pause, self._pause = self._pause, min(self._pause * 2, LONGEST_PAUSE)
        return max(pause, min(error.retry_after, api.OUTAGE_SECONDS) if isinstance(error, ApiError) else 0)

    def _patience(self, error: ClusterError) -> float:
        if self._has_worked:
            return api.OUTAGE_SECONDS
        return api.BRIEF_SECONDS if isinstance(error, WrongAnswer) or error.status == 401 else 0
