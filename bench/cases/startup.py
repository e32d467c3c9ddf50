"""Commands that need no cluster."""

from functools import partial

from bench.commands import in_turns, program, timed
from bench.targets import at_most

LIMITS = {"kplay --help": 0.2, "kplay plan longhorn": 0.5}


def measure(rig):
    commands = {
        line: partial(timed, [program("kplay"), *line.split()[1:]], folder=rig.folder) for line in LIMITS
    }
    return in_turns(commands, 3 * rig.runs)


def rows(figures):
    return [at_most(f"`{line}`", figures[line]["seconds"], limit, " s", 2) for line, limit in LIMITS.items()]
