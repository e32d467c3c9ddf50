"""Speaks the agent's protocol for a node that does not exist, and on which every task is converged."""

from runner.agent.context import Context
from runner.agent.dispatch import run_module
from runner.agent.protocol.frames import VERSION, Decoder, encode, from_json, to_json
from runner.agent.result import Result


def _rehearse(module, **args):
    result = run_module(module, args, Context())
    result.warnings.clear()
    return to_json(result.to_wire())


# These only read, so the real modules answer once for this machine, with results of the real size.
# They run before any stream is open: a module's `select` takes no descriptor above 1023.
REHEARSED = {
    "setup": _rehearse("setup"),
    "stat": _rehearse("stat", path=__file__),
    "command": _rehearse("command", argv=["echo", "hollow"]),
}


class HollowAgent:
    def __init__(self, pod, write):
        self.ended = False
        self._pod = pod
        self._write = write
        self._decoder = Decoder()
        self._sequence = 0

    def feed(self, data):
        answers = [encode(answer) for message in self._decoder.feed(data) for answer in self._answer(message)]
        if answers:
            self._write(b"".join(answers))

    def _answer(self, message):
        match message["type"]:
            case "hello" if message["pod"] == self._pod:
                yield {"type": "welcome", "version": VERSION}
            case "ping":
                yield {"type": "ping"}
            case "run":
                for line in message["data"].splitlines():
                    yield self._numbered("result", data=_result_of(from_json(line)))
                yield self._numbered("done")
            case "open" | "pending_handlers" | "close":
                yield self._numbered("done")
            case "bye":
                self.ended = True
            case "halt" | "cancel":
                pass
            case _:
                yield {"type": "refused", "reason": f"a hollow agent did not expect `{message['type']}`"}

    def _numbered(self, kind, **fields):
        self._sequence += 1
        return {"type": kind, "seq": self._sequence, **fields}


def _result_of(call):
    if call["module"] in REHEARSED:
        return REHEARSED[call["module"]]
    return to_json(Result(**{f"asked_{name}": value for name, value in call["args"].items()}).to_wire())
