"""Builds values that know their position from YAML 1.1 or JSON."""

import json
import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from runner.model.errors import KplayError
from runner.model.source import AuthoredList, AuthoredMap, Encrypted, Position
from runner.playbook.ciphertext import Ciphertexts
from runner.playbook.yaml_errors import QUOTE_TEMPLATE, explain_syntax_error

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 1_000_000
MAX_ALIASED_CHARACTERS = 100_000_000

_STANDARD = "tag:yaml.org,2002:"
_TYPED_SCALARS = {_STANDARD + name for name in ("null", "bool", "int", "float", "timestamp", "binary")}
_VAULT_TAGS = ("!vault", "!vault-encrypted")
_COLLECTION_TAGS = (None, "!", "!unsafe", _STANDARD + "map", _STANDARD + "seq")
_JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[][{}\n]|[^][{}\s,:"]+')
_JSON_TAG = "json"

_resolver: Any = yaml.resolver.Resolver()
_constructor: Any = yaml.constructor.SafeConstructor()

OpenVault = Callable[[str, Position], Encrypted]


def read_yaml(text: str, name: str, open_vault: OpenVault, ciphertexts: Ciphertexts) -> Any:
    """The one document in `text`, or None if there is none. `name` goes into positions."""
    text = text.removeprefix("\ufeff")
    events = _json_events(text) if _is_json(text) else yaml.parse(text, yaml.CSafeLoader)
    try:
        return _Builder(events, name, open_vault, ciphertexts).document()
    except yaml.YAMLError as error:
        raise explain_syntax_error(error, text, name) from None


@dataclass(frozen=True, slots=True)
class _Anchored:
    """A value with an anchor, and its size with the aliases inside it written out."""

    value: Any
    values: int
    characters: int
    height: int


class _Builder:
    """Works from the parser's events, so that a limit stops the parse as soon as it is passed."""

    def __init__(
        self, events: Iterator[Any], name: str, open_vault: OpenVault, ciphertexts: Ciphertexts
    ) -> None:
        self._events = events
        self._name = name
        self._open_vault = open_vault
        self._ciphertexts = ciphertexts
        self._anchors: dict[str, _Anchored | None] = {}  # None while the value is still being read.
        self._values = self._characters = self._deepest = 0
        self._aliased_values = self._aliased_characters = 0

    def document(self) -> Any:
        document = None
        for event in self._events:
            if not isinstance(event, yaml.NodeEvent):
                continue
            value = self._build(event, depth=0, trusted=True)
            if value is None:
                continue
            if document is not None:
                raise self._error(
                    event, "a second YAML document starts here", "Remove the `---` above, or split the file."
                )
            document = value
        return document

    def _build(self, event: Any, depth: int, trusted: bool) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if event.anchor is None:
            return self._value(event, depth, trusted)
        values, characters, deepest = self._values, self._characters, self._deepest
        self._anchors[event.anchor] = None
        self._deepest = depth
        value = self._value(event, depth, trusted)
        self._anchors[event.anchor] = _Anchored(
            value, self._values - values, self._characters - characters, self._deepest - depth
        )
        self._deepest = max(self._deepest, deepest)
        return value

    def _value(self, event: Any, depth: int, trusted: bool) -> Any:
        self._values += 1
        trusted = trusted and event.tag != "!unsafe"
        if isinstance(event, yaml.ScalarEvent):
            self._characters += len(event.value)
            return self._scalar(event, trusted)
        if event.tag not in _COLLECTION_TAGS:
            raise self._unknown_tag(event)
        self._descend(event, depth + 1)
        read = self._mapping if isinstance(event, yaml.MappingStartEvent) else self._sequence
        collection = read(depth + 1, trusted)
        collection.position = self._position(event)
        return collection

    def _scalar(self, event: Any, trusted: bool) -> Any:
        tag, text = event.tag, event.value
        if tag in _VAULT_TAGS:
            return self._open_vault(text, self._position(event))
        if tag in (None, "!", "!unsafe"):
            tag = _resolver.resolve(yaml.ScalarNode, text, (not event.style, True))
        elif tag not in _TYPED_SCALARS and tag not in (_STANDARD + "str", _JSON_TAG):
            raise self._unknown_tag(event)
        try:
            if tag in _TYPED_SCALARS:
                typed = _constructor.yaml_constructors[tag](_constructor, yaml.ScalarNode(tag, text))
                str(typed)  # Python refuses to write out too long a number.
                return typed
            value = json.loads(text) if tag == _JSON_TAG else text
        except (ValueError, LookupError, AttributeError, yaml.YAMLError):
            kind = tag.removeprefix(_STANDARD)
            raise self._error(event, f"this is not a valid {kind}", "Quote it if it is text.") from None
        if not (trusted and isinstance(value, str)):
            return value
        return self._ciphertexts.authored(value, self._position(event))

    def _sequence(self, depth: int, trusted: bool) -> AuthoredList:
        members = AuthoredList()
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            members.append(self._build(event, depth, trusted))
        return members

    def _mapping(self, depth: int, trusted: bool) -> AuthoredMap:
        own = AuthoredMap()
        merged = AuthoredMap()
        lines: dict[Hashable, int] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key = self._build(event, depth, trusted)
            self._check_key(event, key, lines)
            value = self._build(next(self._events), depth, trusted)
            if key == "<<" and isinstance(event, yaml.ScalarEvent) and event.implicit[0]:
                self._merge(event, value, merged)
            else:
                own[key] = value
                lines[key] = event.start_mark.line + 1
        merged.update(own)
        return merged

    def _check_key(self, event: Any, key: object, lines: dict[Hashable, int]) -> None:
        if isinstance(key, dict):
            position = self._position(event)
            brace = Position(position.path, position.line, max(position.column - 1, 1))
            raise KplayError("a value that starts with `{{` must be quoted", QUOTE_TEMPLATE, brace)
        if isinstance(key, list | Encrypted):
            raise self._error(event, "a key must be plain text or a number", "Quote it if it is text.")
        if key in lines:
            raise self._error(
                event,
                f"duplicate key `{key}`; the first is on line {lines[key]}",
                "Remove one of the two. If a new list item should start here, put `- ` before it.",
            )

    def _merge(self, event: Any, value: Any, merged: AuthoredMap) -> None:
        for source in reversed(value) if isinstance(value, list) else [value]:
            if not isinstance(source, dict):
                raise self._error(
                    event, "`<<` merges only mappings", "Give it an alias of a mapping, or a list of them."
                )
            merged.update(source)

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise self._error(
                event,
                "this alias has no anchor before it",
                "Define the anchor with `&` earlier in this file, or quote a value that starts with `*`.",
            )
        anchored = self._anchors[event.anchor]
        if anchored is None:
            raise self._error(event, "this alias is inside its own anchor", "A value cannot contain itself.")
        self._descend(event, depth + anchored.height)
        self._values += anchored.values
        self._characters += anchored.characters
        self._aliased_values += anchored.values
        self._aliased_characters += anchored.characters
        if self._aliased_values > MAX_ALIASED_VALUES or self._aliased_characters > MAX_ALIASED_CHARACTERS:
            raise self._error(
                event,
                f"aliases expand this file past the limit of {MAX_ALIASED_VALUES:,} values "
                f"or {MAX_ALIASED_CHARACTERS:,} characters",
                "Keep the shared data in a variable, and refer to that.",
            )
        return anchored.value

    def _descend(self, event: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self._error(event, f"nesting passes the limit of {MAX_DEPTH} levels", "Flatten the data.")
        self._deepest = max(self._deepest, depth)

    def _unknown_tag(self, event: Any) -> KplayError:
        return self._error(
            event,
            "this YAML tag is not supported",
            "kplay reads `!unsafe`, `!vault` and the basic `!!` types. Quote a value that starts with `!`.",
        )

    def _error(self, event: Any, message: str, remedy: str) -> KplayError:
        return KplayError(message, remedy, self._position(event))

    def _position(self, event: Any) -> Position:
        return Position(self._name, event.start_mark.line + 1, event.start_mark.column + 1)


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _json_events(text: str) -> Iterator[Any]:
    """Valid JSON as YAML events. YAML 1.1 would misread `1e3` and refuse an escaped emoji."""
    line = line_start = 0
    for token in _JSON_TOKEN.finditer(text):
        mark = yaml.Mark("", token.start(), line, token.start() - line_start, None, 0)
        match token[0]:
            case "\n":
                line, line_start = line + 1, token.end()
            case "{":
                yield yaml.MappingStartEvent(None, None, True, mark)
            case "[":
                yield yaml.SequenceStartEvent(None, None, True, mark)
            case "}":
                yield yaml.MappingEndEvent()
            case "]":
                yield yaml.SequenceEndEvent()
            case scalar:
                yield yaml.ScalarEvent(None, _JSON_TAG, (False, False), scalar, mark)
