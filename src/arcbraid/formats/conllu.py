"""CoNLL-U, the format of Universal Dependencies, with any further layers in MISC."""

import re
from collections.abc import Iterable, Iterator, Sequence
from sys import intern

from arcbraid.annotation import NO_TAG, EmptyNode, Graph, Multiword, Sentence, Tree
from arcbraid.errors import Origin
from arcbraid.formats import misc as extra
from arcbraid.formats.cells import graph_cells, parse_empty_node, parse_graph
from arcbraid.formats.names import (
    COLUMN_TAGS,
    ENHANCED,
    FEATS,
    LEMMA,
    TREE,
    UPOS,
    XPOS,
)
from arcbraid.formats.rows import (
    Block,
    Reading,
    add_tags,
    blocks,
    check_ids,
    check_width,
    join_rows,
    numerals,
    one_line,
    parse_heads,
    split_cells,
    tag_cells,
    tree_cells,
    unknown_if_blank,
)

NAME = "conllu"
_COLUMNS = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
_ATTRIBUTE = re.compile(r"#\s*(sent_id|text|layers|global\.columns)\s*=(.*)", re.DOTALL)
_SDP_ID = re.compile(r"#(\d+)")
_RANGE = re.compile(r"(\d{1,9})-(\d{1,9})")


def read(lines: Iterable[str], reading: Reading) -> Iterator[Sentence]:
    return reading.each(blocks(lines), _parse)


def _attributes(comments: Sequence[str]) -> dict[str, tuple[int, str]]:
    """The position and value of the comments that mean something to us."""
    found = {}
    for position, comment in enumerate(comments):
        match = _ATTRIBUTE.match(comment)
        if match and (match[1] != "layers" or extra.parse_keys(match[2])):
            found[match[1]] = (position, match[2].strip())
    return found


def other_comments(comments: Sequence[str]) -> list[str]:
    """The comments that say more than the sentence's id, text and layers."""
    return [line for line in comments if not (_attributes([line]) or _SDP_ID.fullmatch(line))]


def without_layer_list(comments: Sequence[str]) -> Sequence[str]:
    return [line for line in comments if "layers" not in _attributes([line])] or ()


def _parse(block: Block, reading: Reading) -> Sentence:
    values = {name: value for name, (_, value) in _attributes(block.comments).items()}
    if values.get("global.columns", " ".join(_COLUMNS)).split() != _COLUMNS:
        problem = "this is CoNLL-U Plus with other columns; keep the ten standard ones"
        raise reading.fault(problem, block.line)
    sentence = Sentence(
        [],
        id=values.get("sent_id") or _sdp_id(block.comments),
        text=values.get("text") or None,
        comments=block.comments or (),
        origin=Origin(reading.file, block.line),
        lines=block.row_lines,
    )
    table = split_cells(block)
    if reading.words_only:
        table = list(map(_fill_empty_annotation, table, block.rows))
    check_width(table, 10, "CoNLL-U has 10 columns", block, reading)
    columns = list(zip(*table, strict=True))
    empty_deps: list[str] = []
    if columns[0] != numerals(len(table)):
        table, empty_deps = _set_aside_other_rows(table, sentence, block, reading)
        columns = list(zip(*table, strict=True))
    sentence.forms = list(columns[1])

    keys = extra.parse_keys(values.get("layers", ""))
    misc = [*columns[9], *(node.misc for node in sentence.empty_nodes)]
    items = extra.take_items(keys, misc) if keys else {}
    words = len(sentence)
    if items and sentence.empty_nodes:
        pairs = zip(sentence.empty_nodes, misc[words:], strict=True)
        sentence.empty_nodes = [node._replace(misc=cell) for node, cell in pairs]
    del misc[words:]
    sentence.misc = misc if misc.count("_") < words else None

    if reading.words_only:
        # Empty nodes are annotation too: nothing would attach them in a new graph.
        sentence.empty_nodes = ()
        sentence.multiwords = [t._replace(feats="_") for t in sentence.multiwords] or ()
        if keys:
            sentence.comments = without_layer_list(block.comments)
        return sentence
    sentence.read_as = NAME
    _add_tags_and_tree(sentence, columns)
    _add_deps(sentence, [*columns[8], *empty_deps], keys, reading.layer)
    extra.add_layers(sentence, items)
    reading.name_graph(sentence, sentence.in_deps)
    return sentence


def _fill_empty_annotation(cells: list[str], row: str) -> list[str]:
    if (len(cells) == 10 and all(cells)) or row.count("\t") != 9:
        return cells
    return [*cells[:2], *(cell or "_" for cell in cells[2:]), *["_"] * (10 - max(len(cells), 2))]


def _sdp_id(comments: Sequence[str]) -> str | None:
    """Converters from SDP keep its `#20001001` lines."""
    return next((match[1] for match in map(_SDP_ID.fullmatch, comments) if match), None)


def _set_aside_other_rows(
    table: list[list[str]], sentence: Sentence, block: Block, reading: Reading
) -> tuple[list[list[str]], list[str]]:
    """Record multiword tokens and empty nodes. Return the words' rows and the nodes' DEPS."""
    words: list[list[str]] = []
    multiwords: list[Multiword] = []
    nodes: list[EmptyNode] = []
    lines, deps = [], []
    covered = range_line = 0
    for line, cells in enumerate(table, block.first_row):
        if "-" in cells[0] and (span := _RANGE.fullmatch(cells[0])):
            first, last = int(span[1]), int(span[2])
            if not covered < first == len(words) + 1 <= last:
                problem = f"range {cells[0]} must stand just before its words and overlap no other"
                raise reading.fault(problem, line)
            multiwords.append(Multiword(first, last, cells[1], cells[5], cells[9]))
            covered, range_line = last, line
        elif "." in cells[0] and (node := parse_empty_node(cells[0])):
            if node.word != len(words) or (nodes and nodes[-1].id >= node):
                problem = f"empty node {node} must follow word {node.word}, in rising order"
                raise reading.fault(problem, line)
            nodes.append(EmptyNode(node, *cells[1:6], *cells[9:]))
            deps.append(cells[8])
        else:
            words.append(cells)
            lines.append(line)
    check_ids([cells[0] for cells in words], lines, reading)
    if covered > len(words):
        raise reading.fault(f"the range ends at {covered}, past the last word", range_line)
    if not words:
        raise reading.fault("the sentence has empty nodes but no word", block.first_row)
    sentence.multiwords, sentence.empty_nodes, sentence.lines = multiwords or (), nodes or (), lines
    return words, deps


def _add_tags_and_tree(sentence: Sentence, columns: list[tuple[str, ...]]) -> None:
    _, forms, lemmas, upos, xpos, feats, heads, labels, _, _ = columns
    words = len(forms)
    add_tags(sentence, LEMMA, lemmas)
    add_tags(sentence, UPOS, upos)
    add_tags(sentence, XPOS, xpos)
    if "_" in forms and LEMMA in sentence.tags:  # An underscore is its own lemma.
        pairs = zip(forms, sentence.tags[LEMMA], strict=True)
        sentence.tags[LEMMA] = [lemma or (form if form == "_" else None) for form, lemma in pairs]
    if UPOS in sentence.tags or feats.count("_") < words:
        sentence.tags[FEATS] = [
            intern(cell) if cell != "_" else NO_TAG if tag != "_" else None
            for cell, tag in zip(feats, upos, strict=True)
        ]
    if heads.count("_") < words or labels.count("_") < words:
        sentence.trees[TREE] = Tree(parse_heads(heads, sentence), unknown_if_blank(labels))


def _add_deps(sentence: Sentence, cells: list[str], keys: extra.Keys, layer: str | None) -> None:
    declared = next((name for kind, name in keys if kind == "DEPS"), None)
    sentence.in_deps = name = declared or ENHANCED
    renamed = layer if layer and ("Arcs", layer) not in keys else name
    # A word may have no head in a semantic graph. In an enhanced one it is then unannotated.
    is_semantic = renamed != ENHANCED
    if cells.count("_") == len(cells):
        if declared or (is_semantic and not keys):
            sentence.graphs[name] = Graph()
        elif ("Arcs", name) in keys:
            sentence.in_deps = ""
        return
    graph = sentence.graphs[name] = parse_graph(cells, sentence)
    if not is_semantic and "_" in cells:
        graph.unknown |= {w for w, cell in enumerate(cells[: len(sentence)], 1) if cell == "_"}


def write(sentences: Iterable[Sentence], layer: str | None) -> Iterator[str]:
    """`layer` is the graph for DEPS."""
    for number, sentence in enumerate(sentences, 1):
        yield _format(sentence, number, layer)


def _format(sentence: Sentence, number: int, layer: str | None) -> str:
    words = len(sentence.forms)
    attributes = _attributes(sentence.comments) if sentence.comments else {}
    usual = ENHANCED if sentence.in_deps is None else sentence.in_deps
    in_deps = _graph_for_deps(sentence, layer or usual)

    misc = list(sentence.misc) if sentence.misc else ["_"] * words
    if sentence.empty_nodes:
        misc += [node.misc for node in sentence.empty_nodes]
    keys = extra.add_items(sentence, in_deps, misc)
    if in_deps is None:
        deps = ["_"] * len(misc)
    else:
        deps = graph_cells(sentence.graphs[in_deps], sentence)
        deps = deps if all(deps) else [cell or "_" for cell in deps]
        if in_deps != ENHANCED and (keys or "layers" in attributes or sentence.read_as != NAME):
            keys.insert(0, extra.key("DEPS", in_deps))

    rows: Iterable[Sequence[str]] = zip(
        numerals(words),
        sentence.forms,
        *[tag_cells(sentence.tags.get(name), words) for name in COLUMN_TAGS],
        *tree_cells(sentence.trees.get(TREE), words),
        deps[:words],
        misc[:words],
        strict=True,
    )
    if sentence.multiwords or sentence.empty_nodes:
        rows = _with_other_rows(list(rows), sentence, deps[words:], misc[words:])
    return _comments(sentence, attributes, number, keys) + join_rows(rows, 10, sentence)


def _graph_for_deps(sentence: Sentence, name: str) -> str | None:
    """`name` if DEPS can hold that graph. It has no escapes, so otherwise MISC does."""
    graph = sentence.graphs.get(name)
    if graph is None:
        return None
    labels = "".join(graph.labels)
    if graph.empty_arcs:
        labels += "".join(arc.label for arc in graph.empty_arcs)
    if "|" in labels or " " in labels or not labels.isprintable():
        return None
    # DEPS shows an unknown word only in an enhanced graph, and only by its lack of arcs.
    if name != ENHANCED:
        return None if graph.unknown else name
    if graph.unknown and not graph.unknown.isdisjoint(graph.dependents):
        return None
    return name if labels else None


def _with_other_rows(
    rows: list[Sequence[str]], sentence: Sentence, deps: list[str], misc: list[str]
) -> list[Sequence[str]]:
    # The number of words before the row; then empty nodes come before a range.
    others = [
        (node.id.word, 0, (str(node.id), *node[1:6], "_", "_", arcs, cell))
        for node, arcs, cell in zip(sentence.empty_nodes, deps, misc, strict=True)
    ]
    others += [
        (first - 1, 1, (f"{first}-{last}", form, "_", "_", "_", feats, "_", "_", "_", cell))
        for first, last, form, feats, cell in sentence.multiwords
    ]
    others.sort(key=lambda other: other[:2])
    for position, _, row in reversed(others):
        rows.insert(position, row)
    return rows


def _comments(
    sentence: Sentence, attributes: dict[str, tuple[int, str]], number: int, keys: list[str]
) -> str:
    """The sentence's comments, with its id, text and list of layers brought up to date."""
    wanted = {}
    if sentence.read_as != NAME:
        wanted["sent_id"] = "_".join((sentence.id or "").split()) or str(number)
        wanted["text"] = one_line(sentence.surface())
    else:
        if sentence.id and ("sent_id" in attributes or sentence.id != _sdp_id(sentence.comments)):
            wanted["sent_id"] = sentence.id
        if sentence.text:
            wanted["text"] = sentence.text
    if keys:
        wanted["layers"] = " ".join(keys)

    comments = list(sentence.comments)
    for name, value in wanted.items():
        if name not in attributes:
            comments.append(f"# {name} = {one_line(value)}")
        elif attributes[name][1] != value:
            comments[attributes[name][0]] = f"# {name} = {one_line(value)}"
    if not keys and "layers" in attributes:
        del comments[attributes["layers"][0]]
    return "\n".join([*comments, ""])
