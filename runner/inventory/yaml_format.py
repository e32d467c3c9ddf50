"""YAML inventories: Ansible's static ones, and kplay's own, whose groups can also select by label."""

import re
from pathlib import Path
from typing import Any

from runner.inventory.selector import Operator, Requirement
from runner.inventory.sources import ALL, KeyedGroups, Sources
from runner.inventory.yaml_values import MATCH_KEYS, as_list, as_text, mapping, read_selector
from runner.model.errors import KplayError, near_miss
from runner.model.source import derived, position_of

_OWN_KEYS = ("context", "groups", "keyed_groups", "vars")
_SELECTING = ("selector", *MATCH_KEYS)
_GROUP_KEYS = (*_SELECTING, "hosts", "children", "vars")
_KEYED_KEYS = ("key", "label", "prefix", "separator", "default_value", "parent_group")


def read_yaml_inventory(document: Any, file: Path, sources: Sources) -> None:
    top = mapping(document, file.name)
    reader = _Reader(file, sources)
    if "context" in top:
        with sources.collecting_errors():
            reader.pin(top["context"], top)
    rest = {key: value for key, value in top.items() if key != "context"}
    if any(key in _OWN_KEYS for key in rest):
        reader.own_format(top)
    else:
        sources.has_static_file |= bool(rest)
        reader.ansible_format(rest)


class _Reader:
    def __init__(self, file: Path, sources: Sources) -> None:
        self._file = file
        self._sources = sources
        self._lenient = False

    def pin(self, context: Any, top: dict[Any, Any]) -> None:
        if not isinstance(context, str) or not context:
            raise KplayError("`context` must name a kubeconfig context", "Quote the name.", position_of(top))
        if self._sources.context not in (None, context):
            raise KplayError(
                f"this inventory is for context `{context}`, but another is for `{self._sources.context}`",
                "Pass only the inventory of one cluster with -i.",
                position_of(context),
            )
        self._sources.context = context

    def own_format(self, top: dict[Any, Any]) -> None:
        sources = self._sources
        sources.has_cluster_file = True
        with sources.collecting_errors():
            mapping(top, self._file.name, _OWN_KEYS)
        for key, value in top.items():
            with sources.collecting_errors():
                if key == "groups":
                    self.groups(mapping(value, key), shorthand=True)
                elif key == "vars":
                    sources.group(ALL).set_variables(mapping(value, key))
                elif key == "keyed_groups":
                    sources.keyed_groups += [_read_keyed(entry, key) for entry in as_list(value)]

    def ansible_format(self, top: dict[Any, Any]) -> None:
        """As in Ansible, a stray key is only a warning, unless it looks like one of kplay's own."""
        self._lenient = True
        stray = [
            name
            for name, body in top.items()
            if not isinstance(body, dict | None) and not near_miss(name, _OWN_KEYS)
        ]
        for name in stray:
            self._pass_over(name, f"`{name}` is no group, since it holds no mapping")
        self.groups({name: body for name, body in top.items() if name not in stray}, shorthand=False)

    def groups(self, groups: dict[Any, Any], shorthand: bool) -> None:
        for name, body in groups.items():
            with self._sources.collecting_errors():
                short = shorthand and isinstance(body, str | list)
                self._group(as_text(name, "groups"), {derived("selector", name): body} if short else body)

    def _group(self, name: str, body: Any) -> None:
        group = self._sources.group(str(name))
        fields = self._fields(name, body)
        matchers = {key: fields[key] for key in MATCH_KEYS if key in fields}
        if matchers or "selector" in fields:
            self._sources.has_cluster_file = True
            if name == ALL or (matchers and "selector" in fields):
                raise KplayError(
                    "`all` cannot have a selector" if name == ALL else f"`{name}` has two kinds of selector",
                    "Give a group of your own either `selector`, or matchLabels and matchExpressions.",
                    position_of(name),
                )
            choices = as_list(matchers or fields["selector"]) or [None]
            group.selectors += [read_selector(choice, name) for choice in choices]
        for key, value in fields.items():
            if key == "vars":
                group.set_variables(mapping(value, key))
            elif key == "hosts":
                for host, variables in _entries(value, key).items():
                    self._sources.add_hosts(host, str(name), mapping(variables, host), self._file)
            elif key == "children":
                for child in _entries(value, key):
                    self._sources.add_child(str(name), str(child), position_of(child))
                if isinstance(value, dict):
                    self.groups(value, shorthand=False)

    def _fields(self, name: str, body: Any) -> dict[Any, Any]:
        fields = mapping(body, name)
        if self._lenient:
            stray = [key for key in fields if key not in _GROUP_KEYS and not near_miss(key, _SELECTING)]
            for key in stray:
                self._pass_over(key, f"the group `{name}` has no key `{key}`{near_miss(key, _GROUP_KEYS)}")
            fields = {key: value for key, value in fields.items() if key not in stray}
        return mapping(fields, name, _GROUP_KEYS)

    def _pass_over(self, key: Any, why: str) -> None:
        # No position, whose excerpt would show the value: it may be a misplaced password.
        remedy = "It has no effect, as in Ansible. A group takes `hosts`, `children` and `vars`."
        self._sources.warnings.append(KplayError(f"{position_of(key) or self._file}: {why}", remedy))


def _entries(value: Any, owner: str) -> dict[str, Any]:
    """Hosts or children, written as a mapping, a list or one name."""
    if isinstance(value, dict):
        return {as_text(name, owner): body for name, body in value.items()}
    return dict.fromkeys(as_text(name, owner) for name in as_list(value))


def _read_keyed(entry: Any, owner: str) -> KeyedGroups:
    given = {"key": entry} if isinstance(entry, str) else mapping(entry, owner, _KEYED_KEYS)
    fields = {key: as_text(value, key) for key, value in given.items()}
    if ("key" in fields) == ("label" in fields):
        raise KplayError(
            "keyed groups need one `key`",
            "Name the label to group by, as in `key: topology.kubernetes.io/zone`.",
            position_of(entry, owner),
        )
    label = Requirement(fields.get("key") or fields.get("label", ""), Operator.EXISTS).key
    return KeyedGroups(
        label=label,
        prefix=fields.get("prefix", re.sub(r"\W", "_", label.rpartition("/")[2])),
        separator=fields.get("separator", "_"),
        default_value=fields.get("default_value"),
        parent=fields.get("parent_group"),
    )
