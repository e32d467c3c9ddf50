"""The values that came from a vault, a Secret or a private prompt, which no output may show."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from typing import Any

from runner.model.source import is_template
from runner.model.text_search import SHORTEST, Beginnings, TextSet
from runner.model.unquoting import Span, spans_in, unquoted, without_quotes

MASK = "********"

# Masking "no" or "1" everywhere would hide the output, not the secret. So the shorter a text, the more
# exactly it must match, and nothing under SHORTEST does.
_DISTINCT = 8  # From this length, a match in another case or inside a word is no accident.
_REMNANT = 12  # The least that counts as what a cut has left of a secret.
_LONGEST_CUT = 4096
_LARGE = 128 * 1024  # The lines of a larger file, such as an archive, are matched only as they are.

_AFTER_A_CUT = re.compile(r"""$|['"`]|\.\.\.|…""", re.MULTILINE)
_BEFORE_A_CUT = ("\n", ": ", "'", '"', "`", "...", "…")
_JINJA = re.compile(r"\{[{%].*?[%}]\}", re.DOTALL)
_WORD_BREAK = re.compile(r"[\s,]+")
_PART_BREAK = re.compile(r"[\s,=/:;|&<>()`]+|\$\{?\w+\}?")


class Secrets:
    def __init__(self) -> None:
        self._files: set[str] = set()
        self._whole: set[str] = set()
        self._words: set[str] = set()  # Short words of secrets that were split.
        self._heads, self._tails = Beginnings(), Beginnings()  # The tails are reversed.
        self._literal = TextSet()  # What starts a match of any of the above.
        self._unquoted = TextSet()

    @property
    def any_known(self) -> bool:
        return bool(self._literal or self._files)

    def add(self, value: object) -> None:
        """Remember a value, or each value inside a list or mapping."""
        if isinstance(value, Mapping):
            value = list(value.values())
        if isinstance(value, list | tuple):
            for member in value:
                self.add(member)
            return
        for text in _texts_of(value):
            # A diff shows a secret of several lines one line at a time.
            add_line = self._add_text if len(text) <= _LARGE else self._add_spelling
            for line in text.splitlines():
                add_line(line.strip())
            if len(text) <= _LONGEST_CUT:
                self._add_text(text.strip())
        if is_template(value):  # What it renders to still has the text around its expressions.
            self.add([part for part in _JINJA.split(str(value)) if len(part.strip()) >= _DISTINCT])

    def add_words_in(self, value: object) -> None:
        """Remember the words of each secret in an argument that a module or a shell may split.

        Not every secret's words are masked from the start, since those of a sentence are ordinary ones.
        """
        if not self._literal:
            return
        if isinstance(value, list):
            for member in value:
                self.add_words_in(member)
        elif isinstance(value, str):
            for secret in {value[start:end] for start, end in self._literal.find(value)} & self._whole:
                for word in _WORD_BREAK.split(secret):
                    self._add_word(word)
                    self._add_word(re.sub(r"""[\\'"]""", "", word))
                for part in _PART_BREAK.split(secret):
                    if len(part) >= _DISTINCT:
                        self._add_text(part)

    def add_file(self, path: str) -> None:
        """Remember a file whose lines an error may not quote."""
        self._files.add(path)

    def is_secret_file(self, path: str) -> bool:
        return path in self._files

    def mask(self, value: Any) -> Any:
        """A copy of `value` with every known secret hidden, at any depth."""
        if not self._literal or value is None or isinstance(value, bool):
            return value
        if isinstance(value, str):
            return self._mask_lines([value])[0]
        if isinstance(value, Mapping):
            return {self._mask_key(key): self.mask(member) for key, member in value.items()}
        if isinstance(value, list | tuple | set | frozenset):
            if all(isinstance(member, str) for member in value):
                return self._mask_lines(list(value))
            return [self.mask(member) for member in value]
        if isinstance(value, bytes):
            return self.mask(value.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        return value if self._whole.isdisjoint(_texts_of(value)) else MASK

    def _mask_key(self, key: Any) -> Any:
        return self.mask(str(key) if isinstance(key, tuple) else key)

    def _add_text(self, text: str) -> None:
        if len(text) < SHORTEST or text in self._whole:
            return
        spellings = [text, *_in_base64(text)]
        if len(text) >= _DISTINCT or not (text.isascii() and text.isalnum()):
            for bare in {unquoted(text).strip(), without_quotes(text).strip()}:
                mere_word = bare.isascii() and bare.isalnum() and bare in text.lower()  # As in `"node",`.
                if len(bare) >= (_DISTINCT if mere_word else SHORTEST):
                    self._unquoted.add(bare)
            if not text.isprintable() or len(without_quotes(text)) < _DISTINCT:
                spellings += repr(text)[1:-1], json.dumps(text)[1:-1]
        for spelling in spellings:
            self._add_spelling(spelling)
        if len(text) > _REMNANT:
            self._heads.add(text[:_LONGEST_CUT])
            self._tails.add(text[-_LONGEST_CUT:][::-1])
            self._literal.add(text[:_REMNANT])
            self._literal.add(text[-_REMNANT:])

    def _add_spelling(self, text: str) -> None:
        if len(text) >= SHORTEST:
            self._whole.add(text)
            self._literal.add(text)

    def _add_word(self, word: str) -> None:
        if len(word) >= _DISTINCT:
            self._add_text(word)
        elif len(word) >= SHORTEST:
            for spelling in (word, word.lower(), repr(word)[1:-1]):
                self._words.add(spelling)
                self._literal.add(spelling)

    def _mask_lines(self, lines: Sequence[str]) -> list[str]:
        """They are searched as one text, since a secret may have been split among them."""
        text = "\n".join(lines)
        spans = _merged(self._spans(text))[::-1]
        if not spans:
            return list(lines)
        masked, at = [], 0
        for line in lines:
            pieces: list[str] = []
            line_end = at + len(line)
            while spans and spans[-1][0] < line_end:
                start, end = spans.pop()
                if line and end > at:
                    pieces += text[at : max(start, at)], MASK
                    at = min(end, line_end)
                if end > line_end:
                    spans.append((line_end, end))
            masked.append("".join(pieces) + text[at:line_end])
            at = line_end + 1
        return masked

    def _spans(self, text: str) -> Iterator[Span]:
        for start, end in self._literal.find(text):
            found = text[start:end]
            if found in self._whole:
                yield start, end
            elif found in self._words:
                if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
                    yield start, end
            else:
                yield from self._remnants(text, start, end)
        if self._unquoted and (spans := list(self._unquoted.find(unquoted(text)))):
            yield from spans_in(text, spans)

    def _remnants(self, text: str, start: int, end: int) -> Iterator[Span]:
        """The start or the end of a secret, where the text looks cut."""
        head = self._heads.shared_with(text[start : start + self._heads.longest])
        if head >= _REMNANT and _AFTER_A_CUT.match(text, start + head):
            yield start, start + head
        tail = self._tails.shared_with(text[max(end - self._tails.longest, 0) : end][::-1])
        if tail >= _REMNANT and (tail == end or text.endswith(_BEFORE_A_CUT, 0, end - tail)):
            yield end - tail, end


def _texts_of(value: object) -> set[str]:
    """A scalar as text, also after a parameter has turned it into a number."""
    if isinstance(value, bytes):
        return {value.decode(errors="surrogateescape")}
    if isinstance(value, date):
        return {str(value), value.isoformat()}
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return set()
    texts = set()
    with suppress(ValueError):  # Python refuses to write an integer of thousands of digits.
        texts.add(text := str(value))
        if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text):
            texts.add(re.sub(r"^0+(?=[0-9])|\.0+$|(\.[0-9]*?[1-9])0+$", r"\1", text))
    return texts


def _in_base64(text: str) -> Iterator[str]:
    """As `slurp` or an HTTP header has it: alone, or at any of the three offsets into other data."""
    data = text.encode(errors="replace")
    if len(data) >= _DISTINCT:
        yield b64encode(data).decode()
        for skipped in range(3):
            whole_groups = (len(data) - skipped) // 3 * 3
            yield b64encode(data[skipped : skipped + whole_groups]).decode()


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
