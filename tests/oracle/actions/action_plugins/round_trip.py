"""Sends text to the host, has a command change it there, and fetches it."""

import tempfile
from pathlib import Path

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    TRANSFERS_FILES = True
    _supports_check_mode = False

    def run(self, tmp=None, task_vars=None):
        super().run(tmp, task_vars)
        sent = self._transfer_data(self._connection._shell.tmpdir + "sent", self._task.args["text"])
        done = self._low_level_execute_command(f"tr a-z A-Z < {sent} > {sent}.up; cat; exit 3", in_data=b"in")
        with tempfile.NamedTemporaryFile() as file:
            self._connection.fetch_file(f"{sent}.up", file.name)
            return {"text": Path(file.name).read_text(), "status": done["rc"], "echo": done["stdout"]}
