"""Sentences as SVG: trees above the words, tags under them, and then the graphs."""

from bisect import insort
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from rich.cells import cell_len

from arcbraid.drawing.diagram import Band, Diagram, Mark
from arcbraid.drawing.layout import Route, clear_spot, place, route
from arcbraid.drawing.lettering import caption, escape

COLOURS = 6
MARGIN = 14

# In pixels. The sizes of type are those of picture.css.
_WORD_SIZE, _LABEL_SIZE = 16, 11
_WORD_ROW, _TAG_ROW, _LEVEL = 26, 16, 19
_PITCH, _GAP, _BEND, _TIP = 7, 14, 7, 6
_IN_SIGHT = 700
"""On a longer arc, the label stays within this distance of the dependent."""


class Strip(NamedTuple):
    """A horizontal slice of a picture. The page hides a layer by dropping its strips."""

    kind: str
    layer: str | None
    height: float
    markup: str


@cache
def asset(name: str) -> str:
    return files("arcbraid.drawing").joinpath(name).read_text("utf-8")


def picture(width: float, height: float, markup: str, title: str) -> str:
    """A whole SVG. It brings its own background, and so is legible on any page."""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="arcbraid" role="img" '
        f'aria-label="{escape(title)}" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}">\n<style>\n{asset("picture.css")}</style>\n'
        f'<rect class="paper" width="100%" height="100%" rx="8"/>\n{markup}\n</svg>\n'
    )


def draw_svg(diagrams: Sequence[Diagram]) -> str:
    """The sentences, one under another."""
    parts, widest, top = [], 0.0, float(MARGIN)
    colours = band_colours(diagrams)
    for diagram in diagrams:
        drawing = Drawing(diagram, colours)
        widest = max(widest, drawing.width)
        strips = list(drawing.strips())
        # The first graph hangs from the words themselves.
        first_echo = next((strip for strip in strips if strip.kind == "echo"), None)
        for strip in strips:
            if strip is not first_echo:
                parts.append(f'<g transform="translate(0 {top:.0f})">{strip.markup}</g>')
                top += strip.height
        top += 2 * MARGIN
    title = caption(diagrams[0].sentence.surface()) if diagrams else ""
    return picture(widest, top - MARGIN, "\n".join(parts), title)


def band_colours(diagrams: Sequence[Diagram]) -> dict[str, int]:
    """A layer keeps its colour from one sentence to the next."""
    names = dict.fromkeys(band.name for diagram in diagrams for band in diagram.bands)
    return {name: at % COLOURS for at, name in enumerate(names)}


def _label_width(text: str) -> float:
    return 0.61 * _LABEL_SIZE * cell_len(text)


def _word_width(text: str) -> float:
    """The reader's font is unknown, so this errs on the wide side."""
    broad = sum(letter.isupper() + (letter in "mwMW@%—<>&#=+~") for letter in text)
    return _WORD_SIZE * (0.58 * cell_len(text) + 0.22 * broad)


class Drawing:
    """One sentence, laid out in pixels."""

    def __init__(self, diagram: Diagram, colours: dict[str, int]) -> None:
        self.diagram, self.colours = diagram, colours
        self.routes = {band.name: route(band, _PITCH) for band in diagram.bands}
        self.captions = list(map(caption, diagram.forms))
        widths = list(map(_word_width, self.captions))
        for row in diagram.tags.values():
            widths = list(map(max, widths, (_label_width(mark.text) for mark in row)))
        middles, width = place(
            widths,
            [each for routes in self.routes.values() for each in routes],
            lambda arrow: _label_width(arrow.text) + 2 * _BEND + 8,
            _GAP,
        )
        names = [_label_width(caption(name)) + _GAP for name in diagram.layer_names()]
        indent = MARGIN + max(names, default=0)
        self.middles = [indent + middle for middle in middles]
        self.width = indent + width + MARGIN

    def strips(self) -> Iterator[Strip]:
        trees = [band for band in self.diagram.bands if band.is_tree]
        graphs = [band for band in self.diagram.bands if not band.is_tree]
        if trees:
            yield self._band(trees[0], above=True)
        yield Strip("words", None, _WORD_ROW, self._words("word", 18))
        for name, row in self.diagram.tags.items():
            yield Strip("tags", name, _TAG_ROW, _name(name, 11) + self._tags(name, row))
        for band in [*trees[1:], *graphs]:
            yield Strip("echo", band.name, _WORD_ROW, self._words("word again", 22))
            yield self._band(band, above=False)

    def _words(self, style: str, y: int) -> str:
        parts = []
        for column, node in enumerate(self.diagram.columns):
            tags = {} if node.empty else self.diagram.sentence.word(node.word).tags
            notes = [f"{name}: {tag}" for name, tag in tags.items() if tag]
            parts.append(
                f'<text class="{style}{" elided" if node.empty else ""}" data-column="{column}" '
                f'x="{self.middles[column]:.1f}" y="{y}">{escape(self.captions[column])}'
                f"{_tooltip(f'{node} {self.diagram.forms[column]}', *notes)}</text>"
            )
        return "".join(parts)

    def _tags(self, name: str, row: list[Mark]) -> str:
        return "".join(
            f'<text {_attributes("tag", mark)} x="{x:.1f}" y="11">{escape(mark.text)}'
            f"{_tooltip(f'{name}: {mark.value}', *_notes(mark))}</text>"
            for x, mark in zip(self.middles, row, strict=True)
            if mark.text
        )

    def _band(self, band: Band, above: bool) -> Strip:
        # Lower arcs come later, so that their labels cover the legs that pass behind them.
        routes = sorted(self.routes[band.name], key=lambda each: -each.level)
        height = _LEVEL * (routes[0].level if routes else 0) + 16
        base, way = (height, -1) if above else (3, 1)
        legs: list[float] = []  # of the arcs so far, which are the higher ones
        arcs = ""
        for each in routes:
            arcs += self._arc(each, base, way, legs) + "\n"
            for leg in self._ends(each):
                insort(legs, leg)
        colour = "compared" if self.diagram.compared else f"colour{self.colours[band.name]}"
        name = _name(band.name, height - 5 if above else 15)
        markup = f'<g class="{colour}">{name}\n{arcs}</g>'
        return Strip("above" if above else "below", band.name, height, markup)

    def _ends(self, route: Route) -> tuple[float, float]:
        """Where an arc leaves its head, and where it meets its dependent."""
        left = self.middles[route.left] + route.left_shift
        right = self.middles[route.right] + route.right_shift
        return (left, right) if route.arrow.dependent == route.right else (right, left)

    def _arc(self, route: Route, base: float, way: int, legs: list[float]) -> str:
        """`base` is the height of the arc's ends, and `way` leads away from the words."""
        arrow, mark = route.arrow, route.arrow.mark
        start, end = self._ends(route)
        width = _label_width(arrow.text) + 4 * bool(arrow.text)
        y, neck = base + way * (route.level * _LEVEL + 2), base + way * _TIP
        if route.left == route.right:
            line, middle = f"M{end:.1f} {y}V{neck}", end
        else:
            bend, shoulder = _BEND if start < end else -_BEND, y - way * _BEND
            line = (
                f"M{start:.1f} {base}V{shoulder}Q{start:.1f} {y} {start + bend:.1f} {y}"
                f"H{end - bend:.1f}Q{end:.1f} {y} {end:.1f} {shoulder}V{neck}"
            )
            low, high = sorted([end, min(max(start, end - _IN_SIGHT), end + _IN_SIGHT)])
            middle = clear_spot(low + _BEND, high - _BEND, width / 2 + 2, legs)
        forms = self.diagram.forms
        head = "root" if arrow.head is None else forms[arrow.head]
        tooltip = _tooltip(f"{head} → {forms[arrow.dependent]}: {mark.value}", *_notes(mark))
        return (
            f'<g {_attributes("arc", mark)} data-ends="{route.left} {route.right}">{tooltip}'
            f'<path class="line" d="{line}"/><path d="M{end:.1f} {base}l-3 {way * _TIP}h6z"/>'
            f'<rect x="{middle - width / 2:.1f}" y="{y - 7}" width="{width:.1f}" height="14"/>'
            f'<text x="{middle:.1f}" y="{y + 4}">{escape(arrow.text)}</text></g>'
        )


def _name(layer: str, y: float) -> str:
    return f'<text class="name" x="{MARGIN}" y="{y}">{escape(caption(layer))}</text>'


def _attributes(kind: str, mark: Mark) -> str:
    step = f' data-step="{mark.step:d}"' if mark.step else ""
    return f'class="{f"{kind} {mark.verdict}".strip()}"{step}'


def _notes(mark: Mark) -> list[str]:
    if mark.confidence is None:
        return []
    return [f"confidence {mark.confidence:.2f}, step {mark.step}" if mark.step else "given"]


def _tooltip(*lines: str) -> str:
    return "<title>" + "\n".join(map(escape, lines)) + "</title>"
