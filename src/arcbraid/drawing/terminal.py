"""Sentences in the terminal. Words run down the screen, so a long sentence needs no wrapping."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rich.text import Text

from arcbraid.drawing.diagram import Arrow, Band, Diagram
from arcbraid.drawing.layout import stack
from arcbraid.drawing.lettering import caption, printable

_COLOURS = ("blue", "magenta", "yellow", "cyan")
_VERDICTS = {"wrong": "bold red", "missed": "bold green"}
_MIRROR = str.maketrans("╭╰├►", "╮╯┤◄")
_RUN_THROUGH = str.maketrans(" ╭╰├", "─┬┴┼")
_GAP = 2

_Column = list[Text]
"""A heading, and then a cell for each word, all of one width."""


def draw_text(diagram: Diagram, width: int) -> Iterator[Text]:
    """The lines of a sentence. Layers that do not fit `width` follow in blocks of their own."""
    sentence = diagram.sentence
    yield Text.assemble(
        (f"{printable(sentence.id)}  " if sentence.id else "", "dim"),
        (printable(sentence.surface()), "bold"),
    )
    digits = max((len(str(node)) for node in diagram.columns), default=0)
    words = _column(
        "",
        [
            Text.assemble((f"{node!s:>{digits}} ", "dim"), (caption(form), "bold"))
            for node, form in zip(diagram.columns, diagram.forms, strict=True)
        ],
    )
    block = [words]
    others = [
        _column(name, [Text(mark.text, _VERDICTS.get(mark.verdict, "")) for mark in row])
        for name, row in diagram.tags.items()
    ]
    for at, band in enumerate(diagram.bands):
        colour = "" if diagram.compared else _COLOURS[at % len(_COLOURS)]
        if band.is_tree and len(block) == 1:
            block.insert(0, _band(diagram, band, colour, before_words=True))
        else:
            others.append(_band(diagram, band, colour, before_words=False))
    for column in others:
        if sum(each[0].cell_len + _GAP for each in block) + column[0].cell_len > width:
            yield from _join(block) if len(block) > 1 else ()
            block = [words]
        block.append(column)
    yield from _join(block)


def _join(block: Sequence[_Column]) -> Iterator[Text]:
    for cells in zip(*block, strict=True):
        line = Text(" " * _GAP).join(cells)
        line.rstrip()
        yield line
    yield Text()


def _column(heading: str, cells: list[Text]) -> _Column:
    column = [Text.assemble((caption(heading), "dim italic")), *cells]
    width = max(cell.cell_len for cell in column)
    return [Text.assemble(cell, " " * (width - cell.cell_len)) for cell in column]


def _band(diagram: Diagram, band: Band, colour: str, before_words: bool) -> _Column:
    """Each word's lines, and its arcs as `HEAD:LABEL`, which stays exact where lines cross."""
    labels: list[list[Text]] = [[] for _ in diagram.columns]
    for arrow in band.arrows:
        head = 0 if arrow.head is None else diagram.columns[arrow.head]
        style = _VERDICTS.get(arrow.mark.verdict, colour)
        labels[arrow.dependent].append(Text(f"{arrow.mark.sign}{head}:{arrow.mark.text}", style))
    # The lines show the system's analysis; what it missed is only listed.
    drawn = [arrow for arrow in band.arrows if arrow.mark.verdict != "missed"]
    cells = []
    for lines, own in zip(_lines(drawn, len(labels)), labels, strict=True):
        lines = lines if before_words else lines[::-1].translate(_MIRROR)
        cells.append(Text(" ").join([Text(lines, colour), *own]))
    return _column(band.name, cells)


def _lines(arrows: Sequence[Arrow], words: int) -> list[str]:
    """Each head is a dot on an upright line, from which an arrow runs to each dependent."""
    dependents = defaultdict(set)
    for arrow in arrows:
        if arrow.head is not None:
            dependents[arrow.head].add(arrow.dependent)
    spans = [(min(head, *own), max(head, *own) + 1) for head, own in dependents.items()]
    levels = stack(spans)
    width = 2 * max(levels, default=0) + 1
    rows = [[" "] * width for _ in range(words)]
    reach = [width] * words  # where each word's horizontal line starts
    for (head, own), (start, stop), level in zip(dependents.items(), spans, levels, strict=True):
        x = width - 1 - 2 * level
        for word in range(start, stop):
            rows[word][x] = "│"
        for word in own:
            rows[word][x] = "╭" if word == start else "╰" if word == stop - 1 else "├"
        rows[head][x] = "●"
        for word in head, *own:
            reach[word] = min(reach[word], x)
    for arrow in arrows:
        rows[arrow.dependent][-1] = "►"
    return [
        "".join(row[: x + 1]) + "".join(row[x + 1 :]).translate(_RUN_THROUGH)
        for row, x in zip(rows, reach, strict=True)
    ]
