"""Asks its task where it stands, as plugins do for their messages."""

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        return {"play": self._task.get_play().get_name(), "place": self._task.get_path()}
