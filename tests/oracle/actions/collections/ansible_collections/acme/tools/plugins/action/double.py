from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    _supports_async = True

    def run(self, tmp=None, task_vars=None):
        args = {"number": int(self._task.args["number"]) * 2}
        return self._execute_module(module_args=args, task_vars=task_vars, wrap_async=self._task.async_val)
