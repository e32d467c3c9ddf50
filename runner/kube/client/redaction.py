"""Takes credentials out of what a plugin, a proxy or a server says, before an error repeats it."""

import os
import re
from collections.abc import Iterable
from itertools import pairwise

from runner.kube.client.kubeconfig import Entry
from runner.model.secrets import MASK

_SHORTEST_SECRET = 4
_SECRET_NAME = r"(?:token|secret|passw(?:or)?d|passphrase|key(?:[-_]?data)?|credentials?|authorization)"
_SECRET_OPTION = re.compile(rf"(?:{_SECRET_NAME}|pass|^-p)$", re.IGNORECASE)
_PLAIN_VARIABLE = re.compile(r"(?:PROFILE|REGION|PATH|HOME|DIR|FILE)$", re.IGNORECASE)
# In each, the first group stays.
_SHAPES = (
    re.compile(r"()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|\Z)", re.DOTALL),
    re.compile(r"(://)[^\s/:]*:\S*(?=@)"),
    re.compile(r"(\b(?:Bearer|Basic) )[\w.~+/=-]{8,}"),
    re.compile(rf"""({_SECRET_NAME}(?:=|\\?["']\s*:\s*))(?:"[^"]*"|'[^']*'|[^\s&,]+)""", re.IGNORECASE),
    re.compile(rf"(--[\w-]{{0,40}}{_SECRET_NAME} )\S+", re.IGNORECASE),
    re.compile(rf"({_SECRET_NAME}: )\S+(?=[ \t\r]*$)", re.IGNORECASE | re.MULTILINE),
    re.compile(r"()\beyJ[\w.-]{8,}"),  # A JSON Web Token.
    re.compile(r"()(?<![\w+])(?=[\w+]*\d)[\w+]{32,}=*"),
)


def mask(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, MASK)
    return text


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """Masks the given secrets, and whatever has the shape of one."""
    text = mask(text, secrets)
    for shape in _SHAPES:
        text = shape.sub(rf"\g<1>{MASK}", text)
    return text


def plugin_secrets(plugin: Entry) -> list[str]:
    """Those of a credential plugin's arguments and variables that may be secret."""
    args = [str(each) for each in plugin.get("args") or ()]
    options = [pair for pair in pairwise(args) if pair[0].startswith("-")]
    assignments = [each.partition("=")[::2] for each in args]
    named = [*options, *assignments, *os.environ.items()]
    variables = [each for each in plugin.get("env") or () if not _PLAIN_VARIABLE.search(each["name"])]
    return [
        *(value for name, value in named if _SECRET_OPTION.search(name)),
        *(str(each.get("value", "")) for each in variables),
    ]
