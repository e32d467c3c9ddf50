from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    BYPASS_HOST_LOOP = True

    def run(self, tmp=None, task_vars=None):
        holds = self._templar.evaluate_conditional(self._task.args["that"])
        rendered = self._templar.template(self._task.args["text"])
        return {"holds": holds, "text": rendered, "other": task_vars["hostvars"]["b"]["inventory_hostname"]}
