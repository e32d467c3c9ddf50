"""Asks for a play's `vars_prompt`."""

from typing import Any

from runner.engine.state.run_context import RunContext
from runner.model.errors import KplayError
from runner.model.source import Authored, position_of
from runner.model.tasks import Play, Variables
from runner.playbook.keywords import typed

_HASH = Authored("{{ answer | password_hash(scheme, salt=salt, salt_size=salt_size) }}")


async def ask_prompts(run: RunContext, play: Play) -> Variables:
    """All are asked before the first node is touched. `-e` answers one."""
    extra = run.project.loader.extra_vars
    answers: dict[str, Any] = {}
    for written in play.vars_prompt:
        if written["name"] not in extra:
            prompt = run.templar.scope({**play.vars, **answers, **extra}).render(written)
            answers[prompt["name"]] = await _answer(run, prompt, written)
    return answers


async def _answer(run: RunContext, prompt: Variables, written: Variables) -> Any:
    private = typed("private", prompt.get("private", True), bool, written)
    default = prompt.get("default")
    question = f"{prompt.get('prompt', prompt['name'])}{'' if default is None else f' [{default}]'}: "
    while True:
        answer = await run.interruption.unless_stopped(run.dependencies.ask(question, not private))
        if answer is None or not typed("confirm", prompt.get("confirm", False), bool, written):
            break
        if answer == await run.interruption.unless_stopped(
            run.dependencies.ask(f"confirm {question}", not private)
        ):
            break
    if answer is None and default is None:
        message = f"the play asks for `{prompt['name']}`, but there is no terminal"
        raise KplayError(message, f"Pass it as `-e {prompt['name']}=...`.", position_of(written))
    if answer and private:
        run.files.secrets.add(answer)
    value = answer or ("" if default is None else default)
    if not prompt.get("encrypt"):
        return value
    inputs = {"answer": value, "scheme": prompt["encrypt"], "salt": prompt.get("salt")}
    return run.templar.scope(inputs | {"salt_size": prompt.get("salt_size")}).render(_HASH)
