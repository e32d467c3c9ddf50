"""Prints the public surface of the `runner` that Python finds, as a list of statements for each subject.

A later release may add statements and lose none. Those that start with `requires` go the other way.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Literal, get_args, get_origin

import click
import yaml

from runner.agent.convert import describe, without_none
from runner.agent.spec import REQUIRED
from runner.cli import kplay
from runner.playbook.search import SHIPPED, shipped_playbooks
from runner.project.registry import Registry

EXITS = {
    "all is well": ["-e", "script=true"],
    "a bad flag": ["--no-such-flag"],
    "a missing playbook": ["absent.yml"],
    "a failed task": ["-e", "script=false"],
    "not converged": ["-e", "script=true", "--fail-on-change"],
    "a lost agent": ["-e", "script='kill -KILL $PPID'"],
    "Ctrl-C": ["-e", "script='kill -INT $KPLAY_PID'"],
}


def commands(command, name):
    yield f"command {name}", [statement for each in command.params for statement in flag(each)]
    if isinstance(command, click.Group):
        context = click.Context(command)
        for word in command.list_commands(context):
            yield from commands(command.get_command(context, word), f"{name} {word}")


def flag(parameter):
    info = parameter.to_info_dict()
    spellings = info["opts"] + info["secondary_opts"]
    takes = "no value" if info.get("is_flag") or info.get("count") else "a value"
    if isinstance(parameter, click.Argument):  # Its name is not the user's concern.
        spellings, takes = ["an argument"], "several" if info["nargs"] < 0 else "one"
    for word in spellings:
        yield f"{word} takes {takes}"
        yield from (f"{word} may be {choice}" for choice in info["type"].get("choices", ()))
        if info["required"]:
            yield f"requires {word}"
        if info["multiple"]:
            yield f"{word} may be repeated"
        if info["envvar"]:
            yield f"{word} reads {info['envvar']}"
        if isinstance(info["default"], str | int | float) and takes == "a value":
            yield f"{word} defaults to {info['default']}"


def exit_codes():
    run = ["sh", "-c", 'KPLAY_PID=$$ exec "$@"', "-", sys.executable, "-m", "runner", "run", "script.yml"]
    for case, args in EXITS.items():
        ran = subprocess.run([*run, *args], capture_output=True, timeout=100)
        yield f"{case} exits with {ran.returncode}"


def module(loaded):
    if loaded.Params.free_form:
        yield f"bare text is {loaded.Params.free_form}"
    if loaded.Params.open_ended:
        yield "takes any parameter"
    for name, parameter in loaded.Params.declared().items():
        yield from accepted(name, parameter.kind)
        yield from (f"{name} is also {alias}" for alias in parameter.aliases)
        if parameter.default is REQUIRED:
            yield f"requires {name}"
        elif parameter.default is not None:
            yield f"{name} defaults to {json.dumps(parameter.default)}"
    yield from (f"returns {key.strip()}" for keys in loaded.RETURNS for key in keys.split(","))


def accepted(name, kind):
    kind = without_none(kind)
    if get_origin(kind) is Literal:
        yield from (f"{name} may be {choice}" for choice in get_args(kind))
    elif get_origin(kind) is list:
        yield from accepted(f"{name}[]", get_args(kind)[0])
    else:
        yield f"{name} takes {describe(kind)}"


def role(folder):
    specs = yaml.safe_load((folder / "meta/argument_specs.yml").read_text())["argument_specs"]
    yield from variables(specs["main"], "")
    defaults = yaml.safe_load((folder / "defaults/main.yml").read_text())
    for name in specs["main"]["options"].keys() & defaults.keys():
        yield f"{name} defaults to {json.dumps(defaults[name])}"


def variables(spec, prefix):
    for name, option in spec.get("options", {}).items():
        yield f"{prefix}{name} takes {option.get('type', 'str')}"
        yield from (f"{prefix}{name} may be {choice}" for choice in option.get("choices", ()))
        if option.get("required"):
            yield f"requires {prefix}{name}"
        yield from variables(option, f"{prefix}{name}.")


def subjects():
    yield from commands(kplay, "kplay")
    yield "exit codes", exit_codes()
    catalog = Registry()
    for name in [*catalog.names(), *catalog.aliases()]:
        same = catalog.resolve(name)
        yield f"module {name}", module(catalog.load(name)) if same == name else [f"is {same}"]
    for name, path in shipped_playbooks().items():
        plays = yaml.safe_load(path.read_text())
        yield f"playbook {name}", [f"runs {each}" for play in plays for each in play["roles"]]
    for folder in (SHIPPED / "roles").iterdir():
        yield f"role {folder.name}", role(folder)


if __name__ == "__main__":
    assert Path(os.environ["PYTHONPATH"]) == SHIPPED, "another checkout's runner was imported"
    print(json.dumps({name: sorted(set(each)) for name, each in subjects()}, indent=1, sort_keys=True))
