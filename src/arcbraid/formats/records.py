"""What the two formats with a JSON object on each line share."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from arcbraid.errors import InputError, Origin
from arcbraid.formats.rows import Reading

_KIND_NAMES = {
    str: "a string",
    int: "a whole number",
    float: "a number",
    list: "a list",
    dict: "an object",
    type(None): "null",
}
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


def _number(text: str) -> float:
    """Data frames write ids and heads as `2.0`."""
    number = float(text)
    return int(number) if number.is_integer() else number


_decode = json.JSONDecoder(parse_float=_number).decode


def json_line(record: dict[str, Any]) -> str:
    line = _encode(record)
    if not line.isascii():  # JSON allows these three, but many readers end a line at them.
        for character in "\x85\u2028\u2029":
            line = line.replace(character, f"\\u{ord(character):04x}")
    return line + "\n"


def numbered_lines(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(lines, 1) if not line.isspace())


def parse_json(text: str, line: int, reading: Reading) -> Any:
    text = text.removeprefix("\ufeff").rstrip()
    try:
        value = _decode(text)
        if _SURROGATE_ESCAPE.search(text):
            _encode(value).encode()
    except json.JSONDecodeError as error:
        problem = (
            f"not JSON at column {error.colno} ({error.msg}); "
            "write one whole object on each line, as `jq -c` does"
        )
        raise reading.fault(problem, line + error.lineno - 1) from None
    except UnicodeEncodeError:
        raise reading.fault("a \\u escape is half of a character; remove it", line) from None
    except (RecursionError, ValueError):
        raise reading.fault("the JSON is too deep, or has too long a number", line) from None
    return value


@dataclass(frozen=True, slots=True)
class Fields:
    """A JSON object whose values are checked as they are taken. Null counts as absent."""

    values: dict[str, Any]
    origin: Origin | None

    def get(self, key: str, *kinds: type) -> Any:
        value = self.values.get(key)
        if value is not None and type(value) not in kinds:
            raise self._wrong_kind(f'"{key}"', value, kinds)
        return value

    def need(self, key: str, *kinds: type) -> Any:
        value = self.get(key, *kinds)
        if value is None:
            raise self.missing(f'"{key}"')
        return value

    def missing(self, wanted: str) -> InputError:
        present = [f'"{key}"' for key, value in self.values.items() if value is not None]
        found = f"; it has {', '.join(present[:10])}" if present else ""
        return InputError(f"an object needs {wanted}{found}", self.origin)

    def column(self, key: str, *kinds: type, length: int | None = None) -> list[Any]:
        """A list of items of the given kinds. Without a `length` it may be absent."""
        items = (self.need if length else self.get)(key, list) or []
        for item in items:
            if type(item) not in kinds:
                raise self._wrong_kind(f'each item of "{key}"', item, kinds)
        if length is not None and len(items) != length:
            raise InputError(f'"{key}" has {len(items)} items, but needs {length}', self.origin)
        return items

    def objects(self, key: str) -> list["Fields"]:
        return [Fields(item, self.origin) for item in self.column(key, dict)]

    def child(self, key: str) -> "Fields":
        return Fields(self.get(key, dict) or {}, self.origin)

    def _wrong_kind(self, what: str, value: Any, kinds: Sequence[type]) -> InputError:
        wanted = " or ".join(_KIND_NAMES[kind] for kind in kinds)
        return InputError(f"{what} must be {wanted}, not {_encode(value)[:40]}", self.origin)


def align(forms: Sequence[str], text: str) -> list[tuple[int, int]] | None:
    """The span of each form in a text that consists of just these and white space."""
    spans = []
    end = 0
    for form in forms:
        start = text.find(form, end)
        if start < 0 or text[end:start].strip():
            return None
        end = start + len(form)
        spans.append((start, end))
    return None if text[end:].strip() else spans
