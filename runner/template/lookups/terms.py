"""Options written inside a term, as in `lookup('ini', 'user section=db')`."""

import re
from collections.abc import Mapping
from typing import Any

from runner.model.errors import near_miss

WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")


def split_term(
    term: Any, defaults: Mapping[str, Any], starts_with_path: bool = False
) -> tuple[str, dict[str, Any]]:
    """The term's plain words, and `defaults` with its `name=value` words on top.

    A path may hold `=`, as `ldap/cn=admin` does.
    """
    words, options = [], dict(defaults)
    for index, word in enumerate(WORD.findall(str(term))):
        name, equals, value = word.partition("=")
        if not equals or (starts_with_path and index == 0 and name not in defaults):
            words.append(word)
        elif name not in defaults:
            raise ValueError(f"it has no option {name!r}{near_miss(name, defaults)}")
        else:
            quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
            options[name] = value[1:-1] if quoted else value
    return " ".join(words), options
