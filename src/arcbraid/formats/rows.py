"""What the readers and writers of tab-separated formats share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from sys import intern
from typing import NamedTuple, TypeVar

from arcbraid.annotation import NO_SPACE, Sentence, Tags, Tree
from arcbraid.errors import InputError, Origin
from arcbraid.formats.names import UPOS, XPOS, rename_graph, rename_sole_graph

Record = TypeVar("Record")
Result = TypeVar("Result")

_QUOTED = "cells are in quotation marks, as a spreadsheet saves them; save the file without"
_NUMERALS = tuple(map(str, range(1, 1025)))


class _Numeral(dict[object, str]):
    """Looking a head up is several times faster than formatting it."""

    def __missing__(self, head: object) -> str:
        return "_" if head is None else str(head)


NUMERAL = _Numeral(enumerate(("0", *_NUMERALS)))


@dataclass(frozen=True, slots=True)
class Reading:
    """How one file is to be read."""

    file: str
    layer: str | None = None
    words_only: bool = False
    on_fault: Callable[[InputError], None] | None = None
    """Takes the fault of a sentence, which is then skipped. Without it the fault is raised."""
    _had_the_name: set[bool] = field(default_factory=set)

    def name_graph(self, sentence: Sentence, graph: str | None = None) -> None:
        """Apply `NAME=` in a format that names its layers: to `graph`, else to a sole graph."""
        if self.layer is None:
            return
        if self.layer in sentence.graphs:
            self._had_the_name.add(True)
        else:
            if graph in sentence.graphs:
                rename_graph(sentence, graph, self.layer)
            else:
                rename_sole_graph(sentence, self.layer)
            if self.layer in sentence.graphs:
                self._had_the_name.add(False)
        if len(self._had_the_name) == 2:
            problem = f"only some sentences have a graph {self.layer!r}; leave out '{self.layer}='"
            raise InputError(problem, sentence.origin)

    def fault(self, problem: str, line: int | None) -> InputError:
        return InputError(problem, Origin(self.file, line))

    def each(
        self, records: Iterable[Record], parse: Callable[[Record, "Reading"], Result]
    ) -> Iterator[Result]:
        for record in records:
            try:
                result = parse(record, self)
            except InputError as fault:
                if self.on_fault is None:
                    raise
                self.on_fault(fault)
            else:
                yield result


class Block(NamedTuple):
    """One sentence of a file: its comments, and then its rows."""

    line: int
    comments: list[str]
    first_row: int
    rows: list[str]

    @property
    def row_lines(self) -> range:
        return range(self.first_row, self.first_row + len(self.rows))


def blocks(
    lines: Iterable[str], is_comment: Callable[[str], bool] = lambda line: line.startswith("#")
) -> Iterator[Block]:
    """Split at blank lines. Comments that stand alone go with the next sentence."""
    line, start = 1, 0
    comments: list[str] = []
    for is_blank, group in groupby(lines, str.isspace):
        run = list(group)
        if not is_blank:
            # Files that were joined with `cat` have byte order marks inside.
            rows = "".join(run).removeprefix("\ufeff").removesuffix("\n").split("\n")
            count = next((i for i, row in enumerate(rows) if not is_comment(row)), len(rows))
            comments += [comment.rstrip("\t") for comment in rows[:count]]
            start = start or line
            if count < len(rows):
                yield Block(start, comments, line + count, rows[count:])
                comments, start = [], 0
        line += len(run)


def split_cells(block: Block) -> list[list[str]]:
    """The cells of each row, without the padding that editors and spreadsheets add."""
    text = "\t".join(["", *block.rows, ""])
    if "\t\t" in text or " \t" in text or "\t " in text:
        return [[c.strip(" ") for c in row.rstrip("\t ").split("\t")] for row in block.rows]
    return [row.split("\t") for row in block.rows]


def check_width(
    table: list[list[str]], width: int, expected: str, block: Block, reading: Reading
) -> None:
    """Refuse a row that has other than `width` cells, or an empty one."""
    for line, cells in enumerate(table, block.first_row):
        if len(cells) == width and "" not in cells:
            continue
        if len(cells) == width:
            problem = f"column {cells.index('') + 1} is empty; write _ for no value"
        elif cells[0].startswith("#"):
            problem = "a comment follows a word; put a blank line before each sentence"
        elif cells[0].startswith('"'):
            problem = _QUOTED
        elif len(cells) == 1:
            problem = f"{cells[0][:40]!r} has no tabs; {expected}, separated by tabs"
        else:
            problem = f"the row has {len(cells)} columns; {expected}, separated by tabs"
        raise reading.fault(problem, line)


def numerals(count: int) -> tuple[str, ...]:
    """`"1"` to `str(count)`."""
    return _NUMERALS[:count] if count <= len(_NUMERALS) else tuple(map(str, range(1, count + 1)))


def check_ids(ids: Sequence[str], lines: Sequence[int], reading: Reading) -> None:
    expected = numerals(len(ids))
    if tuple(ids) == expected:
        return
    row = next(row for row, found in enumerate(ids) if found != expected[row])
    if row and ids[row] == ids[row - 1]:
        remedy = "if a word has a row for each head, end the file's name in .semeval16"
    elif ids[row].startswith('"'):
        remedy = _QUOTED
    elif row == 0 and ids[0].isdecimal() and ids[0] != "0":
        remedy = "leave no blank line inside a sentence, and number its words from 1"
    elif ids[row] == "1":
        remedy = "put a blank line before each sentence"
    else:
        remedy = "number the words of a sentence from 1, with no heading above them"
    raise reading.fault(f"the ID is {ids[row][:40]!r} where {row + 1} is due; {remedy}", lines[row])


def parse_head(cell: str, words: int, origin: Origin | None) -> int:
    if not (cell.isdecimal() and len(cell) < 10 and int(cell) <= words):
        problem = f"head {cell[:40]!r} is not a word of the sentence; use 0 to {words}"
        raise InputError(problem, origin)
    return int(cell)


def parse_heads(cells: Sequence[str], sentence: Sentence) -> list[int | None]:
    words = len(sentence)
    if "".join(cells).isdecimal() and max(map(len, cells)) < 10:
        heads = list(map(int, cells))
        if max(heads) <= words:
            return list(heads)
    return [
        None if cell == "_" else parse_head(cell, words, sentence.origin_of(word))
        for word, cell in enumerate(cells, 1)
    ]


def unknown_if_blank(cells: Sequence[str]) -> Tags:
    """Equal tags become one object, which saves a third of the memory and of scoring time."""
    tags: Tags = list(map(intern, cells))
    return [None if tag == "_" else tag for tag in tags] if "_" in tags else tags


def add_tags(sentence: Sentence, name: str, cells: Sequence[str]) -> None:
    """Give a sentence a column of tags, unless it is blank."""
    if cells.count("_") < len(cells):
        sentence.tags[name] = unknown_if_blank(cells)


def tag_cells(tags: Tags | None, words: int) -> Sequence[str]:
    if tags is None:
        return ["_"] * words
    return tags if all(tags) else [tag or "_" for tag in tags]  # type: ignore[return-value]


def tree_cells(tree: Tree | None, words: int) -> tuple[Sequence[str], Sequence[str]]:
    """HEAD and DEPREL."""
    if tree is None:
        return ["_"] * words, ["_"] * words
    heads = list(map(NUMERAL.__getitem__, tree.heads))
    return heads, tag_cells(tree.labels, words)


def pos_tags(sentence: Sentence) -> Tags | None:
    """The tags for a format with one part-of-speech column."""
    return sentence.tags.get(XPOS) or sentence.tags.get(UPOS)


def join_rows(rows: Iterable[Sequence[str]], width: int, sentence: Sentence) -> str:
    """The rows and the blank line after them. A cell that would break the table is refused."""
    lines = list(map("\t".join, rows))
    text = "\n".join(lines)
    if not lines or not all(map(str.strip, sentence.forms)):
        raise InputError("cannot write a sentence with no words or a blank one", sentence.origin)
    if (
        text.count("\t") != len(lines) * (width - 1)
        or text.count("\n") != len(lines) - 1
        or "\r" in text
    ):
        row = next(x for x in lines if x.count("\t") != width - 1 or "\n" in x or "\r" in x)
        problem = f"a cell of {row[:60]!r} holds a tab or line break; remove it, or write jsonl"
        raise InputError(problem, sentence.origin)
    return text + "\n\n"


def spacing(spans: Sequence[tuple[int, int]]) -> list[str] | None:
    """The MISC cells of words at these offsets."""
    cells = [NO_SPACE if end == start else "_" for (_, end), (start, _) in pairwise(spans)]
    return [*cells, "_"] if NO_SPACE in cells else None


def one_line(text: str) -> str:
    """Text that is safe in a comment."""
    if text.isprintable():
        return text.strip()
    return " ".join(text.splitlines()).replace("\t", " ").strip()
