"""A callback for the oracle: appends each task's result, as a line of JSON, to $ORACLE_RESULTS."""

import json
import os

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "results_file"

    def _write(self, result, status):
        entry = {"host": result.host.get_name(), "task": result.task.get_name(), "status": status}
        with open(os.environ["ORACLE_RESULTS"], "a") as file:
            print(json.dumps(entry | {"values": dict(result.result)}, default=str), file=file)

    def v2_runner_on_ok(self, result):
        self._write(result, "changed" if result.is_changed() else "ok")

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self._write(result, "failed")

    def v2_runner_on_skipped(self, result):
        self._write(result, "skipped")

    def v2_runner_on_unreachable(self, result):
        self._write(result, "unreachable")
