"""Start, stop or enable a service. It takes every parameter of its back end, `systemd`."""

from runner.agent.context import Context
from runner.agent.modules import systemd
from runner.agent.result import Failure, Result
from runner.agent.spec import param
from runner.agent.traits import Traits

TRAITS = Traits(controls_service=True)

EXAMPLE = """
- name: Restart chrony
  service:
    name: chronyd
    state: restarted
"""
RETURNS = systemd.RETURNS

_FOR_OTHER_INITS = "For other init systems. With systemd it has no effect, and the task warns."
_LEAD_TO_SYSTEMD = ("auto", "service", "systemd", "systemd_service")


class Params(systemd.Params):
    use: str = param("The back end: `auto`, `service` and `systemd` all mean systemd.", "auto")
    arguments: str = param(_FOR_OTHER_INITS, "", aliases=("args",))
    pattern: str | None = param(_FOR_OTHER_INITS, None)
    runlevel: str | None = param(_FOR_OTHER_INITS, None)
    sleep: int | None = param(_FOR_OTHER_INITS, None)

    @classmethod
    def serves(cls, word: str, value: object) -> bool:
        return word != "use" or str(value).lower().rpartition(".")[2] in _LEAD_TO_SYSTEMD


def run(params: Params, context: Context) -> Result:
    if not Params.serves("use", params.use):
        raise Failure(
            f"the service back end `{params.use}` is not supported",
            "Leave out `use`: systemd also runs init scripts.",
        )
    for name in ("arguments", "pattern", "runlevel", "sleep"):
        if params.given.get(name):
            context.warn(f"`{name}` has no effect on a service that systemd runs")
    return systemd.run(params, context)
