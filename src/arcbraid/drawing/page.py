"""The self-contained HTML page, with a switch for each layer and a slider for the steps."""

import hashlib
from base64 import b64encode
from collections.abc import Sequence

from arcbraid.drawing.diagram import Diagram
from arcbraid.drawing.lettering import escape
from arcbraid.drawing.svg import Drawing, asset, band_colours

_KEY = (
    '<span class="key"><span class="wrong">× not in the gold</span> '
    '<span class="wrong">system ≠ gold</span> <span class="missed">+ missed</span></span>'
)


def page(body: str, title: str) -> str:
    """A whole page. Its policy lets no other script run, and nothing load from elsewhere."""
    script = asset("page.js")
    digest = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
        "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'"
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{escape(title)}</title>
<style>
{asset("picture.css")}{asset("page.css")}</style>
</head>
<body class="arcbraid">
{body}
<script>{script}</script>
</body>
</html>
"""


def form_page() -> str:
    """The page with a text box. It posts to `draw`, which answers with `figures`."""
    return page(asset("form.html"), "arcbraid")


def figures(diagrams: Sequence[Diagram], total: int = 0) -> str:
    """The controls and the sentences, out of `total`."""
    if not diagrams:
        return '<p class="note">There are no sentences to draw.</p>'
    colours = band_colours(diagrams)
    drawn = [_figure(diagram, colours) for diagram in diagrams]
    return "\n".join([_controls(diagrams, colours), *drawn, remainder(len(diagrams), total)])


def remainder(shown: int, total: int) -> str:
    if total <= shown:
        return ""
    return f'<p class="note">These are the first {shown:,} of {total:,} sentences.</p>'


def _controls(diagrams: Sequence[Diagram], colours: dict[str, int]) -> str:
    compared = any(diagram.compared for diagram in diagrams)
    parts = []
    for name in dict.fromkeys(name for diagram in diagrams for name in diagram.layer_names()):
        colour = f"colour{colours[name]}" if name in colours and not compared else ""
        parts.append(
            f'<label class="{colour}"><input type="checkbox" value="{escape(name)}" checked> '
            f"{escape(name)}</label>"
        )
    if last := max((mark.step or 0 for each in diagrams for mark in each.marks()), default=0):
        parts.append(
            f'<label class="steps">Step <input type="range" min="0" max="{last}" value="{last}"> '
            f"<output>{last} of {last}</output></label>"
        )
    return f"<nav>{''.join(parts)}{_KEY if compared else ''}</nav>"


def _figure(diagram: Diagram, colours: dict[str, int]) -> str:
    drawing, sentence = Drawing(diagram, colours), diagram.sentence
    strips = "\n".join(
        f'<svg class="{kind}" width="{drawing.width:.0f}" height="{height:.0f}"'
        + (f' data-layer="{escape(layer)}"' if layer else "")
        + f">{markup}</svg>"
        for kind, layer, height, markup in drawing.strips()
    )
    name = f'<span class="note">{escape(sentence.id)}</span> ' if sentence.id else ""
    return (
        f"<figure><figcaption>{name}<bdi>{escape(sentence.surface())}</bdi></figcaption>\n"
        f'<div class="strips" tabindex="0">\n{strips}\n</div></figure>'
    )
