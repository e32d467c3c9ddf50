"""Generate or remove locales, through /etc/locale.gen, as on Debian and Ubuntu."""

import os
from typing import Literal

from runner.agent.context import Context
from runner.agent.host import commands
from runner.agent.host.files.entry_lines import join_lines, read_lines
from runner.agent.host.files.operations import write_file
from runner.agent.result import Failure, Missing, Result
from runner.agent.spec import Parameters, param
from runner.agent.traits import Traits

TRAITS = Traits(collection="community.general")
EXAMPLE = """
- name: Generate a locale
  locale_gen:
    name: en_GB.UTF-8
"""
RETURNS = {"name": "The locales, as a list.", "mechanism": "Always `glibc`."}

_CHOSEN = "/etc/locale.gen"
_SUPPORTED = ("/usr/share/i18n/SUPPORTED", "/usr/local/share/i18n/SUPPORTED")


class Params(Parameters):
    name: list[str] = param("The locales, such as `en_GB.UTF-8`.")
    state: Literal["present", "absent"] = param("Whether they are generated.", "present")


def run(params: Params, context: Context) -> Result:
    if not os.path.exists(_CHOSEN):
        raise Missing(f"{_CHOSEN} is missing", "Install the package `locales`.")
    wanted = params.state == "present"
    entries = [line for path in _SUPPORTED for line in read_lines(path) if _locale_of(line)]
    supported = {_locale_of(line): line for line in entries}
    generated = _generated()
    if unknown := [name for name in params.name if _canonical(name) not in {*supported, *generated}]:
        raise Failure(
            f"these locales are not available: {', '.join(unknown)}", f"{_SUPPORTED[0]} lists those that are."
        )
    result = Result()
    if any((_canonical(name) in generated) != wanted for name in params.name):
        lines = read_lines(_CHOSEN)
        for locale in map(_canonical, params.name):
            lines = [_switched(line, wanted) if _locale_of(line) == locale else line for line in lines]
            if wanted and locale in supported and locale not in map(_locale_of, lines):
                lines.append(supported[locale])
        result = write_file(context, _CHOSEN, join_lines(lines))
        result.changed = True
        if not context.check:
            _generate(params.name, wanted)
    result.values = {"name": params.name, "mechanism": "glibc", "ubuntu_mode": False}
    return result


def _canonical(name: str) -> str:
    """As `locale -a` spells it: en_GB.UTF-8 is en_GB.utf8."""
    language, dot, charset = name.strip().partition(".")
    return language + dot + charset.lower().replace("-", "")


def _locale_of(line: str) -> str | None:
    words = line.lstrip("# \t").split()
    return _canonical(words[0]) if len(words) == 2 else None


def _switched(line: str, enabled: bool) -> str:
    return ("" if enabled else "# ") + line.lstrip("# \t")


def _generated() -> set[str]:
    return set(map(_canonical, commands.run_checked([commands.require("locale"), "-a"]).stdout.split()))


def _generate(names: list[str], wanted: bool) -> None:
    commands.run_checked([commands.require("locale-gen")], shielded=True)
    generated = _generated()
    if left := [name for name in names if (_canonical(name) in generated) != wanted]:
        raise Failure(f"locale-gen did not {'generate' if wanted else 'remove'} {', '.join(left)}")
