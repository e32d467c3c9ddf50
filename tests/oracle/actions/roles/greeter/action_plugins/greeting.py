"""Built on `template`, as plugins that merge configuration are."""

from ansible.plugins.action.template import ActionModule as Template


class ActionModule(Template):
    def run(self, tmp=None, task_vars=None):
        self._task.args["src"] = f"{self._task._role._role_path}/templates/greeting.j2"
        return super().run(tmp, {**task_vars, "word": "hello"})
