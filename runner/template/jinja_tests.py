"""Every test (`x is changed`), by name."""

import math
import os
import re
from collections.abc import Callable, Mapping
from typing import Any

from jinja2.tests import TESTS as JINJA_TESTS

from runner.agent.convert import to_bool
from runner.template.filters import addresses
from runner.template.filters.hashes import is_vault
from runner.template.filters.strings import regex_flags
from runner.template.render_stack import current_scope
from runner.template.undefined import is_undefined, type_name
from runner.template.values import Decrypted, to_text
from runner.template.versions import compare_versions

Test = Callable[..., Any]


def _result(value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"it needs a registered result, not a {type_name(value)}")
    return value


def _flag(name: str, expected: bool = True) -> Test:
    return lambda result: bool(_result(result).get(name)) is expected


def changed(result: Any) -> bool:
    if "changed" in _result(result):
        return bool(result["changed"])
    items = result.get("results")
    return isinstance(items, list) and any(
        isinstance(item, Mapping) and item.get("changed") for item in items
    )


def timedout(result: Any) -> bool:
    return bool((_result(result).get("timedout") or {}).get("period"))


def _async_flag(name: str) -> Test:
    """A task that was not `async` has both started and finished."""
    return lambda result: bool(_result(result).get(name, True))


def regex(
    value: Any = "",
    pattern: str = "",
    ignorecase: bool = False,
    multiline: bool = False,
    match_type: str = "search",
) -> bool:
    if match_type not in ("search", "match", "fullmatch"):
        raise ValueError(f"match_type is search, match or fullmatch, not {match_type!r}")
    return bool(getattr(re, match_type)(pattern, to_text(value), regex_flags(ignorecase, multiline)))


def match(value: Any, pattern: str = "", ignorecase: bool = False, multiline: bool = False) -> bool:
    return regex(value, pattern, ignorecase, multiline, "match")


def search(value: Any, pattern: str = "", ignorecase: bool = False, multiline: bool = False) -> bool:
    return regex(value, pattern, ignorecase, multiline)


def truthy(value: Any, convert_bool: bool = False) -> bool:
    try:
        return to_bool(value) if convert_bool else bool(value)
    except ValueError:
        return bool(value)


def falsy(value: Any, convert_bool: bool = False) -> bool:
    return not truthy(value, convert_bool)


def uri(value: Any, schemes: list[str] | None = None) -> bool:
    from urllib.parse import urlparse

    try:
        scheme = urlparse(value).scheme
    except (ValueError, AttributeError):
        return False
    return not schemes or scheme in schemes


def url(value: Any, schemes: list[str] | None = None) -> bool:
    from urllib.parse import urlparse

    return uri(value, schemes) and bool(urlparse(value).netloc or urlparse(value).scheme == "file")


def _on_disk(test: Test) -> Test:
    def on_disk(path: str, *others: str) -> Any:
        current_scope().reads_outside(path)
        return test(path, *others)

    return on_disk


def vaulted_file(path: str) -> bool:
    with open(path, "rb") as file:
        return is_vault(to_text(file.read(32)))


_SPELLINGS: dict[str, Test] = {
    "abs is_abs": os.path.isabs,
    "all": all,
    "any": any,
    "changed change": changed,
    "contains": lambda container, value: value in container,
    "defined": lambda value: not is_undefined(value),
    "directory is_dir": _on_disk(os.path.isdir),
    "exists": _on_disk(os.path.exists),
    "failed failure": _flag("failed"),
    "falsy": falsy,
    "file is_file": _on_disk(os.path.isfile),
    "finished": _async_flag("finished"),
    "link is_link": _on_disk(os.path.islink),
    "link_exists": _on_disk(os.path.lexists),
    "match": match,
    "mount is_mount": _on_disk(os.path.ismount),
    "nan isnan": lambda value: isinstance(value, float) and math.isnan(value),
    "reachable": _flag("unreachable", False),
    "regex": regex,
    "same_file is_same_file": _on_disk(os.path.samefile),
    "search": search,
    "skipped skip": _flag("skipped"),
    "started": _async_flag("started"),
    "subset issubset": lambda one, other: set(one) <= set(other),
    "succeeded success successful": _flag("failed", False),
    "superset issuperset": lambda one, other: set(one) >= set(other),
    "timedout": timedout,
    "truthy": truthy,
    "undefined": is_undefined,
    "unreachable": _flag("unreachable"),
    "uri": uri,
    "url": url,
    "urn": lambda value: uri(value, ["urn"]),
    "vault_encrypted": lambda value: isinstance(value, Decrypted),
    "vaulted_file": _on_disk(vaulted_file),
    "version version_compare": compare_versions,
}
TESTS: dict[str, Test] = {
    **JINJA_TESTS,  # type: ignore[dict-item]
    **addresses.TESTS,
    **{name: test for names, test in _SPELLINGS.items() for name in names.split()},
}
