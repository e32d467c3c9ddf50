"""Wait for a time, or for the user. It runs once for each batch of hosts."""

from datetime import datetime

from runner.actions.support.context import ActionContext
from runner.agent.result import Result
from runner.agent.spec import Parameters, exclusive, param
from runner.agent.traits import Traits

TRAITS = Traits(runs_once=True, never_splits=True)

EXAMPLE = """
- name: Let the cache warm up
  pause:
    seconds: 30
"""
RETURNS = {
    "user_input": "What the user typed.",
    "delta": "The whole seconds that passed.",
    "start": "When it began.",
    "stop": "When it ended.",
    "stdout": "How long it waited, in words.",
}


class Params(Parameters):
    seconds: float | None = param("How long to wait; at least one second.", None)
    minutes: float | None = param("The same, in minutes.", None)
    prompt: str | None = param(
        "What to show. With no time, it waits for Enter, if there is a terminal.", None
    )
    echo: bool = param("Show what the user types.", True)

    rules = (exclusive("seconds", "minutes"),)


async def run(params: Params, context: ActionContext) -> Result:
    start, answer = datetime.now(), None
    seconds = params.seconds if params.minutes is None else params.minutes * 60
    prompt = params.prompt
    if prompt and context.no_log:
        prompt = f"{context.task.title} (`no_log` hides its prompt)"
    if seconds is None:
        answer = await context.ask(f"{prompt or 'Press Enter to continue'}: ", params.echo)
        if not params.echo:
            context.files.secrets.add(answer)
    else:
        waiting = "pausing" if context.no_log else f"pausing for {seconds:g} seconds"
        context.progress(prompt or waiting, lasting=True)
        await context.sleep(max(int(seconds), 1))
    stop = datetime.now()
    passed = (stop - start).total_seconds()
    result = Result(
        user_input=answer or "", echo=params.echo, start=str(start), stop=str(stop), delta=int(passed)
    )
    result.values |= {"rc": 0, "stdout": f"Paused for {passed:.2f} seconds", "stderr": ""}
    if seconds is None and answer is None:
        result.warnings.append("not waiting for an answer, as there is no terminal")
    return result
