"""Filters on text: regular expressions, quoting and comments."""

import re
import shlex
from typing import Any

from jinja2.filters import do_urlencode

from runner.template.values import is_list, to_bytes, to_text

# The line before, each line's prefix, and the line after.
COMMENT_STYLES = {
    "plain": ("", "# ", ""),
    "erlang": ("", "% ", ""),
    "c": ("", "// ", ""),
    "cblock": ("/*", " * ", " */"),
    "xml": ("<!--", " - ", "-->"),
}
URL_PARTS = ("fragment", "hostname", "netloc", "password", "path", "port", "query", "scheme", "username")


def regex_flags(ignorecase: bool, multiline: bool) -> int:
    return (re.IGNORECASE if ignorecase else 0) | (re.MULTILINE if multiline else 0)


def regex_replace(
    value: Any = "",
    pattern: str = "",
    replacement: str = "",
    ignorecase: bool = False,
    multiline: bool = False,
    count: int = 0,
    mandatory_count: int = 0,
) -> str:
    flags = regex_flags(ignorecase, multiline)
    text, made = re.subn(pattern, replacement, to_text(value), count=count, flags=flags)
    if mandatory_count and made != mandatory_count:
        raise ValueError(f"{pattern!r} should match {mandatory_count} times, but matches {made} times")
    return text


def regex_findall(value: Any, regex: str, multiline: bool = False, ignorecase: bool = False) -> list[Any]:
    return re.findall(regex, to_text(value), regex_flags(ignorecase, multiline))


def regex_search(
    value: Any, regex: str, *groups: str, ignorecase: bool = False, multiline: bool = False
) -> Any:
    wanted = [_group(reference) for reference in groups]
    found = re.search(regex, to_text(value), regex_flags(ignorecase, multiline))
    if not found:
        return None
    return [found[group] for group in wanted] if wanted else found[0]


def _group(reference: str) -> int | str:
    found = re.match(r"\\(?:g<(\S+)>|(\d+))", reference)
    if not found:
        raise ValueError(f"{reference!r} names no group; write \\1 or \\g<name>")
    return found[1] or int(found[2])


def regex_escape(string: Any, re_type: str = "python") -> str:
    if re_type == "python":
        return re.escape(to_text(string))
    if re_type == "posix_basic":
        return re.sub(r"[][.^$*\\]", r"\\\g<0>", to_text(string))
    raise ValueError(f"re_type is python or posix_basic, not {re_type!r}")


def comment(
    text: str,
    style: str = "plain",
    *,
    newline: str = "\n",
    beginning: str | None = None,
    end: str | None = None,
    decoration: str | None = None,
    prefix: str | None = None,
    postfix: str | None = None,
    prefix_count: int = 1,
    postfix_count: int = 1,
) -> str:
    if style not in COMMENT_STYLES:
        raise ValueError(f"the style is one of {', '.join(COMMENT_STYLES)}, not {style!r}")
    opening, mark, closing = (
        usual if given is None else given
        for usual, given in zip(COMMENT_STYLES[style], (beginning, decoration, end), strict=True)
    )
    bare = mark.rstrip()
    prefix = bare if prefix is None else prefix
    *inner, last = text.split(newline)
    lines = [opening] if opening else []
    if prefix:
        lines += ["" if prefix == newline else prefix] * int(prefix_count)
    lines += [mark + line if line else bare for line in inner]
    lines += [mark + last]
    lines += [bare if postfix is None else postfix] * int(postfix_count)
    return newline.join([*lines, closing] if closing else lines)


def quote(value: Any) -> str:
    return shlex.quote("" if value is None else to_text(value))


def split(text: str, *args: Any, **kwargs: Any) -> list[str]:
    return str.split(text, *args, **kwargs)


def urlsplit(value: str, query: str = "") -> Any:
    from urllib import parse

    parts = parse.urlsplit(value)
    if query and query not in URL_PARTS:
        raise ValueError(f"a URL has no part {query!r}; it has {', '.join(URL_PARTS)}")
    return getattr(parts, query) if query else {name: getattr(parts, name) for name in URL_PARTS}


def urlencode(value: Any) -> str:
    # As bytes, since Jinja's own would refuse text that is not UTF-8.
    if isinstance(value, str):
        from urllib import parse

        return parse.quote(to_bytes(value))
    if isinstance(value, dict) or is_list(value):
        pairs = value.items() if isinstance(value, dict) else value
        value = [(to_bytes(key), to_bytes(member)) for key, member in pairs]
    return do_urlencode(value)


def urldecode(value: str) -> str:
    from urllib import parse

    return parse.unquote_plus(value, errors="surrogateescape")


FILTERS: dict[str, Any] = {
    "comment": comment,
    "quote": quote,
    "regex_escape": regex_escape,
    "regex_findall": regex_findall,
    "regex_replace": regex_replace,
    "regex_search": regex_search,
    "split": split,
    "urldecode": urldecode,
    "urlencode": urlencode,
    "urlsplit": urlsplit,
}
