"""Ansible's host patterns, where a word may also be a label key."""

import fnmatch
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from runner.model.errors import KplayError, near_miss
from runner.model.hosts import LOCAL_NAMES

_TERM = re.compile(r"(?:[^\s:\[]|\[[^\]]*\]|\[)+")
_SLICE = re.compile(r"(.+)\[(?:(-?[0-9]{1,9})|([0-9]{0,9})[:-]([0-9]{0,9}))\]")


@dataclass(frozen=True, slots=True)
class Term:
    sign: str  # "" adds hosts, "&" keeps only these, "!" removes them.
    word: str
    kind: str | None  # What the word turned out to be; None if nothing.
    names: Sequence[str]


@dataclass(frozen=True, slots=True)
class Matcher:
    groups: Mapping[str, Sequence[str]]
    labels: Mapping[str, Mapping[str, str]]  # Of every host, in order.
    on_node: Mapping[str, Sequence[str]]  # The hosts that stand for each node.

    def terms(self, pattern: str) -> list[Term]:
        words: list[str] = []
        for part in re.sub(r"([!&])\s+", r"\1", pattern).split(","):
            is_one_name = part.strip().lstrip("!&") in self.labels  # An IPv6 address has colons.
            words += [part.strip()] if is_one_name else _TERM.findall(part)
        return [self._term(word) for word in words]

    def select(self, terms: Sequence[Term]) -> list[str]:
        """Wherever they stand, additions come first, then intersections, then exclusions."""
        added = [term.names for term in terms if not term.sign] or [self.groups["all"] if terms else []]
        selected = list(dict.fromkeys(name for names in added for name in names))
        for term in terms:
            if term.sign:
                names = set(term.names)
                selected = [name for name in selected if (name in names) == (term.sign == "&")]
        return selected

    def refuse_unknown(self, terms: Sequence[Term], nodes: Collection[str]) -> None:
        for term in terms:
            if term.kind is None and term.word in nodes and term.sign != "!":
                raise KplayError(
                    f"`{term.word}` is a node, but the inventory has no host for it",
                    f"Add it there, or name another inventory, such as `-i {term.word},`.",
                )
            if term.kind is None and term.word not in nodes:
                known = [*self.groups, *self.labels, *(key for keys in self.labels.values() for key in keys)]
                raise KplayError(
                    f"`{term.word or term.sign}` matches no group, node or label key"
                    f"{near_miss(term.word, known, limit=3)}",
                    "`kplay nodes` lists the nodes and their groups.",
                )

    def refuse_joined_labels(self, pattern: str, terms: Sequence[Term]) -> None:
        """A comma means "and" to kubectl, but "or" to Ansible."""
        parts = {part.strip() for part in pattern.split(",")}
        keys = {term.word: term.kind for term in terms if term.word in parts and self._carriers(term.word)}
        if len(keys) > 1 and "label" in keys.values():
            raise KplayError(
                f"`{pattern}` is ambiguous: kubectl reads its comma as and, Ansible as or",
                f"Write `{':&'.join(keys)}` for nodes with all of these labels, "
                f"or `{':'.join(keys)}` for nodes with any.",
            )

    def _term(self, text: str) -> Term:
        sign = text[0] if text[0] in "&!" else ""
        word = text.removeprefix(sign)
        sliced = None if word.startswith("~") else _SLICE.fullmatch(word)
        kind, names = self._resolve(sliced[1] if sliced else word)
        if sliced and sliced[2]:
            index = int(sliced[2])
            names = [names[index]] if -len(names) <= index < len(names) else []
        elif sliced:
            names = names[int(sliced[3] or 0) : int(sliced[4]) + 1 if sliced[4] else None]
        return Term(sign, word, kind, names)

    def _resolve(self, word: str) -> tuple[str | None, Sequence[str]]:
        if word in self.groups:
            return "group", self.groups[word]
        if word in self.labels or word in LOCAL_NAMES:
            return "host" if word in LOCAL_NAMES else "node", [word]
        if word in self.on_node:
            return "node", self.on_node[word]
        if word.startswith("~") or re.search(r"[*?\[]", word):
            return self._search(word)
        carriers = self._carriers(word)
        self._refuse_false_label(word, carriers)
        return "label" if carriers else None, list(carriers)

    def _search(self, word: str) -> tuple[str | None, Sequence[str]]:
        try:
            matches = re.compile(word[1:] if word.startswith("~") else fnmatch.translate(word)).match
        except re.error as error:
            raise KplayError(
                f"`{word}` is not a valid regular expression: {error}",
                "Commas, colons and spaces end a term, so keep them out of it.",
            ) from None
        found = [names for group, names in self.groups.items() if matches(group)]
        found += [[name] for name in self.labels if matches(name)]
        return "names like" if found else None, [name for names in found for name in names]

    def _carriers(self, key: str) -> dict[str, str]:
        return {name: labels[key] for name, labels in self.labels.items() if key in labels}

    def _refuse_false_label(self, key: str, carriers: Mapping[str, str]) -> None:
        for name, value in carriers.items():
            if value.lower() == "false":
                raise KplayError(
                    f"`{key}` is ambiguous: {name} has the label {key}={value}, which kubectl would select",
                    f"Write `{key},{key}!={value}` to leave such nodes out, "
                    f"or `{key} in ({','.join(sorted(set(carriers.values())))})` to take them too.",
                )


def describe(terms: Sequence[Term]) -> str:
    def spell(sign: str, joint: str) -> str:
        return joint.join(f"{term.kind or 'unknown'} {term.word}" for term in terms if term.sign == sign)

    reading = spell("", " or ") or "all"
    if required := spell("&", " and "):
        reading += f", also in {required}"
    if excluded := spell("!", " and "):
        reading += f", except {excluded}"
    return reading
