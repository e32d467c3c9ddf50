"""One run of the soak: its play, its faults, and what must be true afterwards."""

import json
import random
from dataclasses import dataclass
from typing import NamedTuple

LINES = range(1, 7)
CUT, RESTART, DELETE = "stream cut", "runtime restarted", "pod deleted"
IN_DOUBT = "sent with an unknown one"


class Fault(NamedTuple):
    after_line: int  # 0 strikes as soon as the run has a pod.
    delay: float
    kind: str


@dataclass(frozen=True)
class Trial:
    number: int
    faults: list[Fault]
    batched: bool
    second_job_from: int | None

    @classmethod
    def drawn(cls, seed, number):
        """The seed fixes the plays and faults. Where exactly each lands depends on the machine's timing."""
        dice = random.Random(f"{seed}/{number}")
        faults = [
            Fault(dice.randrange(5), round(dice.uniform(0, 0.3), 2), dice.choice([CUT, RESTART, DELETE]))
            for _ in range(dice.choice([1, 1, 2]))
        ]
        return cls(number, sorted(faults), dice.random() < 0.5, dice.choice([None] * 5 + [4]))

    @property
    def file(self):
        return f"/run/soak-{self.number}"

    def playbook(self):
        tasks = [
            {
                "name": str(line),
                "shell": f"sleep 0.1; echo {line} >> {self.file}; sleep 0.2",
                "register": "it",
            }
            # A task that reads the result before it cannot be sent ahead.
            | ({} if self.batched or line == 1 else {"when": "it is changed"})
            for line in LINES
        ]
        split = self.second_job_from
        parts = [tasks[: split - 1], tasks[split - 1 :]] if split else [tasks]
        return json.dumps([{"hosts": "all", "gather_facts": False, "tasks": part} for part in parts])

    @property
    def must_succeed(self):
        """Only the loss of a pod excuses a failure, and a pod can be lost to a restart while it starts."""
        starting = {0, *(range(self.second_job_from) if self.second_job_from else ())}
        return all(
            fault.kind == CUT or (fault.kind == RESTART and fault.after_line not in starting)
            for fault in self.faults
        )


def statuses(report):
    """What the JSON report says of each line."""
    reported = {
        int(task["name"]): result["status"]
        for play in report["plays"]
        for task in play["tasks"]
        for result in task["results"].values()
    }
    (host,) = report["hosts"].values()
    in_doubt = (host["reason"] or "").partition("may have run too:")[2]
    return {line: reported.get(line, IN_DOUBT if f"`{line}`" in in_doubt else "not run") for line in LINES}


def untruths(report, written):
    """Each way in which the lines on the node belie the report."""
    (host,) = report["hosts"].values()
    for line, status in statuses(report).items():
        possible = {"changed": [1], "unknown": [0, 1], IN_DOUBT: [0, 1], "failed": [0, 1]}.get(status, [0])
        if written.count(line) not in possible:
            yield f"line {line} is reported as {status}, and was written {written.count(line)} times"
    if written != list(LINES[: len(written)]):
        yield f"the lines are out of order: {written}"
    if len(written) < len(LINES) and not (report["run"]["exit_code"] and host["reason"] and host["remedy"]):
        yield "lines are missing, but the run gives no failure with a reason and a remedy"
