"""Filters on dicts, and on lists of them."""

from collections.abc import Callable, Mapping
from typing import Any

from jinja2 import Environment, pass_environment

from runner.template.filters.lists import flatten
from runner.template.undefined import type_name
from runner.template.values import is_list, listed, settle

LIST_MERGES: dict[str, Callable[[list[Any], list[Any]], list[Any]]] = {
    "replace": lambda old, new: new,
    "keep": lambda old, new: old,
    "append": lambda old, new: old + new,
    "prepend": lambda old, new: new + old,
    "append_rp": lambda old, new: [member for member in old if member not in new] + new,
    "prepend_rp": lambda old, new: new + [member for member in old if member not in new],
}


def as_mapping(value: Any) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        str(value)  # An undefined value trips here, under its own name.
        raise TypeError(f"it needs a dictionary, not a {type_name(value)}")
    return value


def combine(*terms: Any, recursive: bool = False, list_merge: str = "replace") -> dict[Any, Any]:
    if list_merge not in LIST_MERGES:
        raise ValueError(f"list_merge is one of {', '.join(LIST_MERGES)}, not {list_merge!r}")

    def merge(base: Mapping[Any, Any], top: Mapping[Any, Any]) -> dict[Any, Any]:
        if base == top:  # As in Ansible, even where lists would be appended.
            return dict(top)
        merged = dict(base)
        for key, new in top.items():
            old = merged.get(key)
            if recursive and isinstance(old, Mapping) and isinstance(new, Mapping):
                new = merge(old, new)
            elif isinstance(old, list) and isinstance(new, list):
                new = LIST_MERGES[list_merge](old, new)
            merged[key] = new
        return merged

    combined: dict[Any, Any] = {}
    for term in reversed(flatten(terms, levels=1)):
        combined = merge(as_mapping(term), combined)
    return combined


def dict2items(mydict: Any, key_name: str = "key", value_name: str = "value") -> list[dict[str, Any]]:
    return [{key_name: key, value_name: value} for key, value in as_mapping(mydict).items()]


def items2dict(mylist: Any, key_name: str = "key", value_name: str = "value") -> dict[Any, Any]:
    if not is_list(mylist):
        raise TypeError(f"it needs a list, not a {type_name(mylist)}")
    try:
        return {as_mapping(entry)[key_name]: entry[value_name] for entry in mylist}
    except KeyError as error:
        raise ValueError(f"an entry has no key {error}") from None


@pass_environment
def extract(environment: Environment, item: Any, container: Any, morekeys: Any = None) -> Any:
    for key in [item] if morekeys is None else [item, *listed(morekeys)]:
        container = environment.getitem(container, key)
    return container


def rekey_on_member(data: Any, key: str, duplicates: str = "error") -> dict[Any, Any]:
    if duplicates not in ("error", "overwrite"):
        raise ValueError(f"duplicates is error or overwrite, not {duplicates!r}")
    rekeyed = {}
    for entry in data.values() if isinstance(data, Mapping) else data:
        if key not in as_mapping(entry):
            raise ValueError(f"an entry has no key {key!r}")
        if entry[key] in rekeyed and duplicates == "error":
            raise ValueError(f"{entry[key]!r} is the {key} of more than one entry")
        rekeyed[entry[key]] = entry
    return rekeyed


def subelements(obj: Any, subelements: Any, skip_missing: bool = False) -> list[tuple[Any, Any]]:
    if not (is_list(obj) or isinstance(obj, Mapping)):
        raise TypeError(f"it needs a list or a dictionary, not a {type_name(obj)}")
    path = subelements.split(".") if isinstance(subelements, str) else subelements
    pairs = []
    for entry in obj.values() if isinstance(obj, Mapping) else obj:
        members = entry
        for key in path:
            if key not in as_mapping(members):
                if not skip_missing:
                    raise ValueError(f"an entry has no key {key!r}; skip_missing would pass over it")
                members = []
                break
            members = members[key]
        if not is_list(members):
            str(members)
            raise TypeError(f"{path[-1]!r} should hold a list, not a {type_name(members)}")
        pairs += [(entry, member) for member in members]
    return pairs


def json_query(data: Any, expr: str) -> Any:
    import jmespath

    return jmespath.search(expr, settle(data))


FILTERS: dict[str, Any] = {
    "combine": combine,
    "dict": lambda pairs: dict(pairs),
    "dict2items": dict2items,
    "dict_kv": lambda value, key: {key: value},
    "extract": extract,
    "items2dict": items2dict,
    "json_query": json_query,
    "rekey_on_member": rekey_on_member,
    "subelements": subelements,
}
