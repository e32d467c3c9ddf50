"""The `kplay` command, which also appends what each task would register to $ORACLE_RESULTS."""

import json
import os

from runner.cli import main
from runner.cli.console import Console
from runner.model.events import TaskFinished


def _tell(console, event, tell=Console.tell):
    if isinstance(event, TaskFinished):
        outcome = event.outcome
        entry = {
            "host": event.host,
            "task": event.task.name,
            "status": outcome.status,
            "values": outcome.values,
        }
        with open(os.environ["ORACLE_RESULTS"], "a") as file:
            print(json.dumps(entry, default=str), file=file)
    tell(console, event)


if __name__ == "__main__":
    Console.tell = _tell
    main()
