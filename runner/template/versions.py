"""The four ways to order version numbers."""

import operator
import re
from collections.abc import Callable
from typing import Any

STRICT = re.compile(r"(\d+)\.(\d+)(?:\.(\d+))?(?:([ab])(\d+))?", re.ASCII)
NUMBER = r"(0|[1-9]\d*)"
SEMANTIC = re.compile(rf"{NUMBER}\.{NUMBER}\.{NUMBER}(?:-([\w.-]+))?(?:\+[\w.-]+)?", re.ASCII)
COMPARISONS = {
    spelling: getattr(operator, spellings[0])
    for spellings in (
        ("eq", "==", "="),
        ("ne", "!=", "<>"),
        ("lt", "<"),
        ("le", "<="),
        ("gt", ">"),
        ("ge", ">="),
    )
    for spelling in spellings
}


def loose_version(text: str) -> list[int | str]:
    parts = re.findall(r"\d+|[a-z]+|[^\da-z.]+", text)
    return [int(part) if part.isdecimal() else part for part in parts]


def strict_version(text: str) -> tuple[Any, ...]:
    found = STRICT.fullmatch(text)
    if not found:
        raise ValueError(f"{text!r} is not a strict version, such as 1.2.3 or 1.2b1")
    return int(found[1]), int(found[2]), int(found[3] or 0), found[4] or "final", int(found[5] or 0)


def semantic_version(text: str) -> tuple[Any, ...]:
    found = SEMANTIC.fullmatch(text)
    if not found:
        raise ValueError(f"{text!r} is not a semantic version, such as 1.2.3 or 1.2.3-rc.1")
    early = [(0, int(part)) if part.isdigit() else (1, part) for part in (found[4] or "").split(".")]
    return int(found[1]), int(found[2]), int(found[3]), not found[4], early


def pep440_version(text: str) -> Any:
    from packaging.version import Version

    return Version(text)


SCHEMES: dict[str, Callable[[str], Any]] = {
    "loose": loose_version,
    "strict": strict_version,
    "semver": semantic_version,
    "semantic": semantic_version,
    "pep440": pep440_version,
}


def compare_versions(
    value: Any,
    version: Any,
    operator: str = "eq",
    strict: bool | None = None,
    version_type: str | None = None,
) -> bool:
    if strict is not None and version_type is not None:
        raise ValueError("give `strict` or `version_type`, not both")
    if not value or not version:
        raise ValueError("a version cannot be empty")
    scheme = "strict" if strict else version_type or "loose"
    if scheme not in SCHEMES:
        raise ValueError(f"version_type is one of {', '.join(SCHEMES)}, not {scheme!r}")
    if operator not in COMPARISONS:
        raise ValueError(f"the operator is one of {', '.join(COMPARISONS)}, not {operator!r}")
    try:
        return bool(COMPARISONS[operator](SCHEMES[scheme](str(value)), SCHEMES[scheme](str(version))))
    except TypeError:
        raise ValueError(f"{value} and {version} differ where one has a number and the other text") from None
