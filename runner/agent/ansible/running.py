"""Runs one of Ansible's modules, as the task's user and in its environment, and makes a result of its end."""

import os
import sys
from collections.abc import Mapping
from typing import Any

from runner.agent.ansible import libraries, results, undo_hook
from runner.agent.ansible.code_cache import Code
from runner.agent.ansible.module_process import Ended, ModuleProcess
from runner.agent.ansible.payload import Launch, Local
from runner.agent.context import Context
from runner.agent.dispatch import explain
from runner.agent.result import Failure, Result, cannot_predict

_LONGEST_OUTPUT = 16 * 1024  # Characters kept of each stream of a module that gave no answer.


def run(
    name: str, args: Mapping[str, Any], launch: Launch, code: Code, scratch: str, context: Context
) -> Result:
    try:
        return _run(name, args, launch, code, scratch, context)
    except Exception as error:
        return explain(name, error)


def _run(
    name: str, args: Mapping[str, Any], launch: Launch, code: Code, scratch: str, context: Context
) -> Result:
    if context.check and not launch["knows_check_mode"]:
        return cannot_predict(f"`{name}` never reads `_ansible_check_mode`, so it would act in check mode.")
    if local := launch.get("local"):
        _move_in(local)
    if code.wheels:
        code.wheels.activate()
    if not context.check:
        undo_hook.preserve_named(dict(args), context.preserve)
    os.mkdir(temporary := f"{scratch}/tmp")
    settings = {
        **launch["settings"],
        "_ansible_check_mode": context.check,
        "_ansible_diff": context.diff,
        "_ansible_tmpdir": f"{temporary}/",
        "_ansible_remote_tmp": temporary,
        "_ansible_no_log": True,  # All that it does in a module is to keep the arguments out of the journal.
    }
    process = ModuleProcess(launch, code, scratch, None if context.check else context.preserve)
    ended = process.run({**args, **{key: value for key, value in settings.items() if key not in args}})
    answer = None if "error" in ended.report else results.find_answer(ended.stdout)
    result = _without_answer(name, ended) if answer is None else results.to_result(answer, context.diff)
    result.secrets = ended.report.get("secrets", [])
    if not launch["keeps_invocation"]:
        result.values.pop("invocation", None)
    if result.failed and launch["is_python"]:
        result.remedy = libraries.remedy_for(str(result.values.get("msg")), launch)
        result.missing |= result.remedy is not None
    return result


def _move_in(local: Local) -> None:
    for name in local["unset"]:
        os.environ.pop(name, None)
    if local["path"]:
        sys.path[:], sys.executable = local["path"], local["python"]


def _without_answer(name: str, ended: Ended) -> Result:
    stdout, stderr = ended.stdout[-_LONGEST_OUTPUT:], ended.stderr[-_LONGEST_OUTPUT:]
    values: dict[str, Any] = {"module_stdout": stdout, "module_stderr": stderr, "rc": ended.status}
    if error := ended.report.get("error"):
        values["exception"] = ended.report["traceback"]
        result = Failure(f"the module `{name}` crashed: {error}", **values).result
        result.missing = error.startswith("FileNotFoundError")
        return result
    ending = (
        f"was killed by signal {-ended.status}" if ended.status < 0 else f"exited with status {ended.status}"
    )
    said = (stderr.strip() or stdout.strip()).rpartition("\n")[2][:500]
    message = f"the module `{name}` {ending}, and printed no JSON object{f': {said}' if said else ''}"
    return Failure(message, **values).result
