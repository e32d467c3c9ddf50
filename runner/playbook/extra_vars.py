"""Reads the values of `-e`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from runner.model.errors import KplayError
from runner.model.source import Authored, Position
from runner.playbook.files import Files
from runner.playbook.key_values import parse_key_values
from runner.playbook.keywords import check_variable_name, expect

_FORMS = "Write `-e name=value`, `-e '{\"name\": 1}'` or `-e @file.yml`; quote a value that holds spaces."


def read_extra_vars(texts: Iterable[str], files: Files) -> dict[str, Any]:
    found: list[dict[str, Any]] = []
    for text in texts:
        if text.startswith("@"):
            found.append(files.load_variables(Path(os.path.expanduser(text[1:])).absolute()))
        elif text.lstrip().startswith(("{", "[")):
            found.append(expect(dict, files.parse_yaml(text, "-e"), "the value of -e"))
        else:
            pairs, rest = parse_key_values(Authored(text))
            if rest.strip():
                raise KplayError(f"-e: `{rest.strip()}` is not a `name=value` pair", _FORMS)
            for name, value in pairs.items():
                check_variable_name(name)
                files.ciphertexts.authored(value, Position("-e", 1, text.find(name) + 1))
            found.append(pairs)
    return files.merged(*found)
