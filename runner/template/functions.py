"""The names that every template can use."""

import datetime
from collections.abc import Mapping
from typing import Any

from jinja2.defaults import DEFAULT_NAMESPACE
from jinja2.sandbox import safe_range

from runner.model.errors import KplayError, TemplateError
from runner.model.source import Authored
from runner.template.plugin_calls import run_lookup
from runner.template.plugins import UnknownPlugin
from runner.template.render_stack import current_scope
from runner.template.undefined import OMIT, UndefinedValue


def lookup(name: str, /, *terms: Any, wantlist: bool = False, errors: str = "strict", **options: Any) -> Any:
    if errors not in ("strict", "warn", "ignore"):
        raise TemplateError(f"A lookup's `errors` is strict, warn or ignore, not {errors!r}")
    options.pop("allow_unsafe", None)  # Asks for the result to be trusted, which 2.19 no longer grants.
    scope = current_scope()
    try:
        found = run_lookup(scope, str(name), list(terms), options)
    except KplayError as error:
        if errors == "strict" or (
            isinstance(error, UnknownPlugin) and str(name) not in scope.plugins.lookups
        ):
            raise
        if errors == "warn":
            scope.backend.warn(error.message)
        return [] if wantlist else None
    if wantlist or not found:
        return found
    if len(found) == 1:
        return found[0]
    return ",".join(found) if all(isinstance(member, str) for member in found) else found


def query(name: str, /, *terms: Any, **options: Any) -> Any:
    return lookup(name, *terms, **{**options, "wantlist": True})


def now(utc: bool = False, fmt: str | None = None) -> datetime.datetime | str:
    current_scope().reads_outside("the time")
    moment = datetime.datetime.now(datetime.UTC if utc else None).replace(tzinfo=None)
    return moment.strftime(fmt) if fmt else moment


def undef(hint: str | None = None) -> UndefinedValue:
    return UndefinedValue(hint or "Mandatory variable has not been overridden")


def render_literal(text: str) -> Any:
    return current_scope().open(Authored(text))


GLOBALS: Mapping[str, Any] = {
    **DEFAULT_NAMESPACE,
    "lookup": lookup,
    "now": now,
    "omit": OMIT,
    "q": query,
    "query": query,
    "range": safe_range,
    "undef": undef,
}
TAKE_UNDEFINED = (lookup, query, dict, DEFAULT_NAMESPACE["namespace"])
