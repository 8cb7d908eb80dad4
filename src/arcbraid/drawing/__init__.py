"""Pictures of sentences: for the terminal, as SVG, as an HTML page and in notebooks.

Each function takes a sentence or several. `gold` marks the differences from sentences with the
same words, and `layers` chooses what is drawn.
"""

from collections.abc import Iterable, Sequence

from arcbraid.annotation import Sentence
from arcbraid.drawing.diagram import Diagram, check_layers, outline_all
from arcbraid.drawing.page import figures, page, remainder
from arcbraid.drawing.svg import draw_svg
from arcbraid.drawing.terminal import draw_text

__all__ = ["to_html", "to_notebook", "to_svg", "to_text"]

NOTEBOOK_SENTENCES = 10

Sentences = Sentence | Iterable[Sentence]
Layers = str | Sequence[str] | None


def to_text(
    sentences: Sentences, *, gold: Sentences | None = None, layers: Layers = None, width: int = 100
) -> str:
    """Arcs in box-drawing characters, without colour."""
    diagrams = _diagrams(sentences, gold, layers)
    return "\n".join(line.plain for diagram in diagrams for line in draw_text(diagram, width))


def to_svg(sentences: Sentences, *, gold: Sentences | None = None, layers: Layers = None) -> str:
    return draw_svg(_diagrams(sentences, gold, layers))


def to_html(sentences: Sentences, *, gold: Sentences | None = None, layers: Layers = None) -> str:
    """A page that needs no other file. It has a slider if the sentences have `decisions`."""
    return page(figures(_diagrams(sentences, gold, layers)), "arcbraid")


def to_notebook(sentences: Sequence[Sentence]) -> str:
    """HTML for the first few sentences, with no script. A long one scrolls and does not shrink."""
    pictures = [
        f'<div style="overflow-x: auto"><div style="width: max-content">{to_svg(each)}</div></div>'
        for each in sentences[:NOTEBOOK_SENTENCES]
    ]
    return "".join(pictures) + remainder(len(pictures), len(sentences))


def _diagrams(sentences: Sentences, gold: Sentences | None, layers: Layers) -> list[Diagram]:
    layers = [layers] if isinstance(layers, str) else layers
    diagrams = list(outline_all(_many(sentences), None if gold is None else _many(gold), layers))
    names = (name for diagram in diagrams for name in diagram.sentence.layer_names())
    check_layers(layers, dict.fromkeys(names))
    return diagrams


def _many(sentences: Sentences) -> Iterable[Sentence]:
    return [sentences] if isinstance(sentences, Sentence) else sentences
