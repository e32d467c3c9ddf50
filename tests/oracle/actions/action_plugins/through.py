"""Runs the module, or else starts the action plugin, that it is told to."""

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    _VALID_ARGS = frozenset(("module", "plugin", "with"))

    def run(self, tmp=None, task_vars=None):
        super().run(tmp, task_vars)
        args = self._task.args
        if "module" in args:
            return self._execute_module(args["module"], dict(args["with"]), task_vars=task_vars)
        task = self._task.copy()
        task.action, task.args = args["plugin"], dict(args["with"])
        plugin = self._shared_loader_obj.action_loader.get(
            args["plugin"],
            task=task,
            connection=self._connection,
            play_context=self._play_context,
            loader=self._loader,
            templar=self._templar,
            shared_loader_obj=self._shared_loader_obj,
        )
        return plugin.run(task_vars=task_vars)
