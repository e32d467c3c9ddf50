"""A module that only the harness's agents have. It runs where they do, since a lab node has no Python."""

from typing import Literal

from runner.agent.result import Result
from runner.agent.spec import Parameters, param
from runner.agent.state.storage import StateDirs
from runner.agent.undo.undo import Undo

_before = {}


class Params(Parameters):
    step: Literal["remember", "undo"] = param("The first begins a case, and the second ends it.")
    folders: list[str] = param("The trees to compare.")
    state_dir: str = param("The agent's.")
    run_id: str = param("The run's.")


def run(params, context):
    from runner.agent.modules._snapshots import differences, snapshot

    undo = Undo(StateDirs.under(params.state_dir), params.run_id)
    if params.step == "remember":
        undo.discard()
        _before.clear()
        _before.update(snapshot(*params.folders))
        return Result()
    lost = undo.restore()[1]
    differing = differences(_before, snapshot(*params.folders))
    return Result(lost=lost, differing=sorted(differing))
