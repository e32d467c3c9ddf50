"""Holds a run of the real command at a known task, and looks at what it leaves."""

from runner.kube import names
from tests.lab.system import wait_for
from tests.support.kube import unique
from tests.support.local_agents import waiting_for


class Gate:
    """A command that waits on a node until the test lets it go, and the lines that tasks leave there."""

    def __init__(self, node):
        self.node = node
        self.folder = f"/run/{unique('gate')}"
        node.sh(f"mkdir {self.folder}; touch {self.folder}/lines")
        self.command = (
            f"echo started >> {self.folder}/lines; "
            f"{waiting_for(f'{self.folder}/open', seconds=200)}; "
            f"echo finished >> {self.folder}/lines"
        )
        self.task = {"name": "gate", "shell": self.command}

    def note(self, word):
        return {"name": word, "shell": f"echo {word} >> {self.folder}/lines"}

    def lines(self):
        return self.node.sh(f"cat {self.folder}/lines").split()

    def wait_for(self, word):
        wait_for(f"the line `{word}`", lambda: word in self.lines(), seconds=120)

    def open(self):
        self.node.sh(f"touch {self.folder}/open")

    def start(self, kplay, playbook, *args):
        """The process of a run that has come as far as the gate."""
        process = kplay.start("run", kplay.write("play.yml", playbook), "-l", self.node.name, *args)
        wait_for("the gate", lambda: process.poll() is not None or "started" in self.lines(), seconds=120)
        assert process.poll() is None, kplay.finish(process)
        return process


def objects_on(lab, node, kinds="jobs,pods"):
    return lab.get(kinds, "-n", "kplay", "-l", f"{names.NODE}={node.name}")["items"]


def delete_jobs_on(lab, node):
    lab.kubectl("delete", "jobs", "-n", "kplay", "-l", f"{names.NODE}={node.name}", "--wait=false")


def results(report, node):
    """Each task's result on a node, by the task's name."""
    tasks = (task for each in report["plays"] for task in each["tasks"])
    return {task["name"]: task["results"][node.name] for task in tasks if node.name in task["results"]}


def statuses(report, node):
    return {name: result["status"] for name, result in results(report, node).items()}
