"""One run of the soak: its play, and all that is drawn to go wrong with it."""

import json
import random
from dataclasses import dataclass
from typing import NamedTuple

LINES = range(1, 7)
SECOND_RUN = "b"  # Before each line that the second run writes.
EDIT_TASK, RESTART_TASK = "edit", "restart"
CUT, RESTART, DELETE = "stream cut", "runtime restarted", "pod deleted"
AS_TASK, AS_LAST_TASK, AS_HANDLER = "a task", "the last task", "a handler"
UNIT_RESTARTED = 99  # In place of a line: the fault strikes while the guard waits for its proof.
CONFIGS = {"kubelet": "/etc/kubernetes/kubelet.yaml", "containerd": "/etc/containerd/config.toml"}


class Edit(NamedTuple):
    unit: str
    healthy: bool
    line: str  # It has the trial's mark, by which the node tells what a unit has loaded.
    place: dict[str, str]


EDITS = {
    "healthy kubelet": Edit("kubelet", True, '"clusterDomain": "{mark}.test",', {"insertafter": "^{"}),
    "healthy containerd": Edit("containerd", True, "max_concurrent_downloads = 4 # {mark}", {}),
    "unparsable kubelet": Edit("kubelet", False, "not: [yaml {mark}", {"insertafter": "^{"}),
    "unparsable containerd": Edit("containerd", False, "not = [toml {mark}", {}),
    "CRI disabled": Edit(
        "containerd",
        False,
        'disabled_plugins = ["io.containerd.grpc.v1.cri"] # {mark}',
        {"insertbefore": "BOF"},
    ),
    "mistyped sandbox image": Edit(
        "containerd", False, 'sandbox_image = "lab.invalid/{mark}:3"', {"regexp": "sandbox_image"}
    ),
}
_HEALTHY = [kind for kind, edit in EDITS.items() if edit.healthy]
_ROUND = 20  # The slow kinds are dealt, not diced: each comes once in so many runs, whatever the seed.
_STALLED = "a healthy change with a stalled reader"


class Fault(NamedTuple):
    after_line: int  # 0 strikes as soon as the run has a pod.
    delay: float
    kind: str


class Change(NamedTuple):
    kind: str
    after_line: int = 5
    restart_as: str = AS_TASK

    @property
    def edit(self):
        return EDITS[self.kind]


@dataclass(frozen=True)
class Trial:
    number: int
    faults: list[Fault]
    batched: bool = False
    second_job_from: int | None = None
    change: Change | None = None
    full_state_folder: bool = False
    stalled_reader: bool = False
    second_run_after: float | None = None  # Seconds from the start of the first.

    @classmethod
    def drawn(cls, seed, number):
        """The seed fixes the plays and faults. Where exactly each lands depends on the machine's timing."""
        dice, kinds = random.Random(f"{seed}/{number}"), [CUT, RESTART, DELETE]
        faults = [
            Fault(dice.randrange(5), round(dice.uniform(0, 0.3), 2), dice.choice(kinds))
            for _ in range(dice.choice([1, 1, 2]))
        ]
        batched, second_job_from = dice.random() < 0.5, dice.choice([None] * 5 + [4])
        change, card = None, _dealt(seed, number)
        if card:
            kind = dice.choice(_HEALTHY) if card == _STALLED else card
            change = Change(kind, dice.randint(1, 5), dice.choice([AS_TASK, AS_LAST_TASK, AS_HANDLER]))
            late = [Fault(UNIT_RESTARTED, round(dice.uniform(0, 13), 2), dice.choice(kinds))]
            faults = dice.choice([[], faults, late, faults[:1] + late])
            if not change.edit.healthy and change.after_line < 4 and dice.random() < 0.3:
                faults = [Fault(change.after_line + 1, 0, DELETE)]  # Between the edit and its restart.
        return cls(
            number,
            sorted(faults),
            batched,
            second_job_from,
            change,
            full_state_folder=dice.random() < (0.25 if change else 0.05),
            stalled_reader=card == _STALLED or dice.random() < (0.05 if change else 0.005),
            second_run_after=round(dice.uniform(0, 3), 2) if dice.random() < 0.15 else None,
        )

    @property
    def mark(self):
        return f"soak-{self.number}-mark"

    @property
    def file(self):
        return f"/run/soak-{self.number}"

    def playbook(self):
        split = self.second_job_from
        parts = [LINES[: split - 1], LINES[split - 1 :]] if split else [LINES]
        return json.dumps([self._play(lines) for lines in parts])

    def second_playbook(self):
        tasks = [self._append(line, SECOND_RUN) for line in LINES]
        return json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}])

    def _play(self, lines):
        tasks, handlers, change = [], [], self.change
        for line in lines:
            tasks.append(self._append(line))
            if not change:
                continue
            restart = {"name": RESTART_TASK, "service": {"name": change.edit.unit, "state": "restarted"}}
            if line == change.after_line:
                tasks.append(self._edit(change.edit))
                if change.restart_as == AS_HANDLER:
                    tasks[-1]["notify"] = RESTART_TASK
                    handlers.append(restart)
            if line == {AS_TASK: LINES[-2], AS_LAST_TASK: LINES[-1]}.get(change.restart_as):
                tasks.append(restart)
        return {"hosts": "all", "gather_facts": False, "tasks": tasks, "handlers": handlers}

    def _append(self, line, prefix=""):
        command = f"sleep 0.1; echo {prefix}{line} >> {self.file}; sleep 0.2"
        # A task that reads the result before it cannot be sent ahead.
        waits = {} if self.batched or line == 1 else {"when": "it is changed"}
        return {"name": str(line), "shell": command, "register": "it"} | waits

    def _edit(self, edit):
        arguments = {"path": CONFIGS[edit.unit], "line": edit.line.format(mark=self.mark)}
        return {"name": EDIT_TASK, "lineinfile": arguments | edit.place}

    @property
    def keeps_its_pod(self):
        """Only the loss of a pod excuses a failure, and a pod can be lost to a restart while it starts."""
        starting = {0, *([*range(self.second_job_from), UNIT_RESTARTED] if self.second_job_from else ())}
        return all(
            fault.kind == CUT or (fault.kind == RESTART and fault.after_line not in starting)
            for fault in self.faults
        )

    @property
    def second_run_keeps_its_pod(self):
        """Its pod may be starting at any moment of the first run."""
        harmless = not self.change or (self.change.edit.healthy and self.change.edit.unit == "kubelet")
        return harmless and all(fault.kind == CUT for fault in self.faults)


def _dealt(seed, number):
    round_, place = divmod(number - 1, _ROUND)
    cards = [*EDITS, _STALLED]
    cards += [None] * (_ROUND - len(cards))
    random.Random(f"{seed}/round {round_}").shuffle(cards)
    return cards[place]
