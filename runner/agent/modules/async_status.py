"""Look in on a task that was started with `async`, or remove its record."""

import os
from typing import Literal

from runner.agent.context import Context
from runner.agent.result import Missing, Result
from runner.agent.spec import Parameters, param
from runner.agent.state import async_tasks

EXAMPLE = """
- name: Wait for the image pull
  async_status:
    jid: "{{ pull.ansible_job_id }}"
  register: job
  until: job is finished
  retries: 60
"""
RETURNS = {
    "ansible_job_id": "The job's id.",
    "results_file": "Where the node keeps the job's result, until it reboots.",
    "started": "Always true.",
    "finished": "Whether the job has ended. If so, the keys of its own result are there too.",
    "erased": "The file that `cleanup` removed.",
}


class Params(Parameters):
    jid: str = param("The `ansible_job_id` that the task returned.")
    mode: Literal["status", "cleanup"] = param("`cleanup` removes the record, and stops nothing.", "status")


def run(params: Params, context: Context) -> Result:
    path = async_tasks.path_of(params.jid)
    if path is None:
        remedy = "Check the id. A job's record ends with `mode: cleanup`, or when the node reboots."
        raise Missing("could not find job", remedy, ansible_job_id=params.jid, started=True, finished=True)
    if params.mode == "cleanup":
        if not context.check:
            os.unlink(path)
        return Result(ansible_job_id=params.jid, erased=path)
    outcome = async_tasks.result_of(path)
    result = outcome or Result()
    silence = {"stdout": "", "stderr": ""}
    job = {"ansible_job_id": params.jid, "results_file": path, "started": True, "finished": bool(outcome)}
    result.values = silence | result.values | job
    return result
