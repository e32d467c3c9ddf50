"""To and from JSON, YAML, TOML and Base64."""

import base64
import datetime
import json
from typing import Any

from jinja2.utils import htmlsafe_json_dumps

from runner.template.undefined import OMIT, type_name
from runner.template.values import settle, to_bytes


def _data(value: Any) -> Any:
    if value is OMIT:
        raise ValueError("`omit` is not data")
    return settle(value)


def _json_default(value: Any) -> str:
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    raise TypeError(f"a {type_name(value)} has no JSON form")


def _with_text_keys(value: Any) -> Any:
    """Ansible sorts keys as JSON spells them, so numbers and text may stand side by side."""
    if isinstance(value, list):
        return [_with_text_keys(member) for member in value]
    if not isinstance(value, dict):
        return value
    return {
        json.dumps(key) if isinstance(key, int | float | None) else key: _with_text_keys(member)
        for key, member in value.items()
    }


def to_json(value: Any, vault_to_text: bool = True, preprocess_unsafe: bool = True, **options: Any) -> str:
    if not vault_to_text:
        raise NotImplementedError("kplay does not support vault_to_text=false")
    return json.dumps(_with_text_keys(_data(value)), default=_json_default, **options)


def to_nice_json(value: Any, indent: int = 4, sort_keys: bool = True, **options: Any) -> str:
    return to_json(value, **{**options, "indent": indent, "sort_keys": sort_keys, "separators": (",", ": ")})


def tojson(value: Any, indent: int | None = None) -> str:
    return str(htmlsafe_json_dumps(_data(value), default=_json_default, indent=indent, sort_keys=True))


def to_yaml(value: Any, default_flow_style: bool | None = None, **options: Any) -> str:
    from runner.template.filters.yaml_text import dump

    return dump(_data(value), **{"allow_unicode": True, "default_flow_style": default_flow_style, **options})


def to_nice_yaml(value: Any, indent: int = 4, default_flow_style: bool = False, **options: Any) -> str:
    return to_yaml(value, default_flow_style, indent=indent, **options)


def from_yaml_all(text: Any) -> Any:
    from runner.template.filters.yaml_text import load_all

    if text is None:
        return []
    return load_all(str(text)) if isinstance(text, str) else text


def from_yaml(text: Any) -> Any:
    if not isinstance(text, str):
        return text
    documents = from_yaml_all(text)
    if len(documents) > 1:
        raise ValueError("the text holds several documents; use from_yaml_all")
    return documents[0] if documents else None


def from_json(text: str, **options: Any) -> Any:
    return json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text, **options)


def from_toml(text: str) -> Any:
    import tomllib

    return tomllib.loads(text.removeprefix("\ufeff"))


def to_toml(value: Any) -> str:
    import tomlkit

    return tomlkit.dumps(_data(value))


def b64encode(string: Any, encoding: str = "utf-8", urlsafe: bool = False) -> str:
    encode = base64.urlsafe_b64encode if urlsafe else base64.b64encode
    return encode(to_bytes(string, encoding)).decode()


def b64decode(string: Any, encoding: str = "utf-8", urlsafe: bool = False) -> str:
    decode = base64.urlsafe_b64decode if urlsafe else base64.b64decode
    return decode(to_bytes(string)).decode(encoding, "surrogateescape")


def pprint(value: Any) -> str:
    from pprint import pformat

    return pformat(_data(value))


FILTERS: dict[str, Any] = {
    "b64decode": b64decode,
    "b64encode": b64encode,
    "from_json": from_json,
    "from_toml": from_toml,
    "from_yaml": from_yaml,
    "from_yaml_all": from_yaml_all,
    "pprint": pprint,
    "to_json": to_json,
    "to_nice_json": to_nice_json,
    "to_nice_yaml": to_nice_yaml,
    "to_toml": to_toml,
    "to_yaml": to_yaml,
    "tojson": tojson,
}
