"""The formats of the SemEval 2014 and 2015 tasks: graphs, test inputs and companion syntax."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, repeat

from arcbraid.annotation import NO_TAG, TOP, Graph, Sentence, Tree
from arcbraid.errors import Origin
from arcbraid.formats.names import (
    LEMMA,
    TREE,
    XPOS,
    as_graph,
    frame_of,
    graph_in_file_name,
    with_graph,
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
    pos_tags,
    split_cells,
    tag_cells,
    tree_cells,
    unknown_if_blank,
)

HEADER = "#SDP 2015"
SDP_2014, SDP_2015 = "sdp2014", "sdp2015"
_INPUT_WIDTH = 4
_FIXED_WIDTH = {SDP_2014: 6, SDP_2015: 7}
"""The number of columns before the arguments."""


def read(lines: Iterable[str], reading: Reading) -> Iterator[Sentence]:
    sentences = blocks(lines)
    if first := next(sentences, None):
        name = reading.layer or graph_in_file_name(reading.file)
        parse = partial(_parse, version=_version(first), name=name)
        yield from reading.each(chain([first], sentences), parse)


def _version(first: Block) -> str:
    """A file that was cut from a 2015 one has no header, but still has its FRAME column."""
    if any(map(_is_header, first.comments)):
        return SDP_2015
    table = split_cells(first)
    predicates = sum(cells[5:6] == ["+"] for cells in table)
    return SDP_2015 if len(table[0]) - predicates == _FIXED_WIDTH[SDP_2015] else SDP_2014


def _is_header(comment: str) -> bool:
    return comment[1:].upper().split() == ["SDP", "2015"]


def _start_sentence(forms: Sequence[str], block: Block, reading: Reading) -> Sentence:
    ids = [comment[1:].strip() for comment in block.comments if not _is_header(comment)]
    return Sentence(
        list(forms),
        id=(ids[-1] or None) if ids else None,
        origin=Origin(reading.file, block.first_row - bool(ids)),
        lines=block.row_lines,
    )


def _parse(block: Block, reading: Reading, version: str, name: str) -> Sentence:
    table = split_cells(block)
    if reading.words_only:
        table = [cells[:2] for cells in table]
        width, expected = 2, "SDP rows begin with ID and FORM"
    elif len(table[0]) <= _INPUT_WIDTH:
        width, expected = _INPUT_WIDTH, "SDP rows begin with ID, FORM, LEMMA and POS"
    else:
        fixed = _FIXED_WIDTH[version]
        for line, cells in enumerate(table, block.first_row):
            if cells[0][:1] == "#" or (cells[0] == "1" and line > block.first_row):
                raise reading.fault("a new sentence begins; put a blank line before it", line)
            if len(cells) >= fixed and not (cells[4] in ("+", "-") and cells[5] in ("+", "-")):
                problem = f"TOP and PRED are {cells[4]!r} and {cells[5]!r}; each must be + or -"
                raise reading.fault(problem, line)
        predicates = [word for word, cells in enumerate(table, 1) if cells[5:6] == ["+"]]
        width = fixed + len(predicates)
        expected = f"SDP {version[3:]} has {fixed} and one for each + in PRED, so {width} columns"
    check_width(table, width, expected, block, reading)
    columns = list(zip(*table, strict=True))
    check_ids(columns[0], block.row_lines, reading)
    sentence = _start_sentence(columns[1], block, reading)
    if reading.words_only:
        return sentence

    sentence.read_as = version
    add_tags(sentence, LEMMA, columns[2])
    add_tags(sentence, XPOS, columns[3])
    if width == _INPUT_WIDTH:
        return sentence
    if version == SDP_2015:
        sentence.tags[frame_of(name)] = [NO_TAG if cell == "_" else cell for cell in columns[6]]
    arcs = [(0, word, TOP) for word, cell in enumerate(columns[4], 1) if cell == "+"]
    for head, labels in zip(predicates, columns[fixed:], strict=True):
        arcs += [(head, word, label) for word, label in enumerate(labels, 1) if label != "_"]
    sentence.graphs[name] = Graph.from_arcs(arcs)
    return sentence


def read_companion(lines: Iterable[str], reading: Reading) -> Iterator[Sentence]:
    """Tags and trees whose words are all `_`: the real ones are in the SDP file."""
    # The Penn tag of a pound sign is `#`, so a row may begin like a comment.
    found = blocks(lines, lambda line: line.startswith("#") and "\t" not in line.rstrip())
    return reading.each(found, _parse_companion)


def _parse_companion(block: Block, reading: Reading) -> Sentence:
    table = split_cells(block)
    check_width(table, 3, "a companion file has the columns POS, HEAD and DEPREL", block, reading)
    tags, heads, labels = zip(*table, strict=True)
    sentence = _start_sentence(["_"] * len(table), block, reading)
    add_tags(sentence, XPOS, tags)
    sentence.trees[TREE] = Tree(parse_heads(heads, sentence), unknown_if_blank(labels))
    return sentence


def write(
    sentences: Iterable[Sentence],
    layer: str | None,
    version: str | None = None,
    graphs: bool = True,
) -> Iterator[str]:
    """Without a `version`, sentences from a 2014 file stay 2014, and all others are 2015."""
    named = with_graph(sentences, layer) if graphs else zip(sentences, repeat(None))
    for number, (sentence, name) in enumerate(named, 1):
        version = version or (SDP_2014 if sentence.read_as == SDP_2014 else SDP_2015)
        words = len(sentence.forms)
        columns = [
            numerals(words),
            sentence.forms,
            tag_cells(sentence.tags.get(LEMMA), words),
            tag_cells(pos_tags(sentence), words),
        ]
        if graphs:
            tops, predicates, *arguments = _graph_columns(as_graph(sentence, name), words)
            frames = tag_cells(sentence.tags.get(frame_of(name or "")), words)
            columns += [tops, predicates, *[frames] * (version == SDP_2015), *arguments]
        header = f"{HEADER}\n" if number == 1 and version == SDP_2015 else ""
        yield header + _format(sentence, number, columns)


def write_companion(sentences: Iterable[Sentence], layer: str | None) -> Iterator[str]:
    for number, sentence in enumerate(sentences, 1):
        tags = tag_cells(pos_tags(sentence), len(sentence))
        columns = [tags, *tree_cells(sentence.trees.get(TREE), len(sentence))]
        yield _format(sentence, number, columns)


def _format(sentence: Sentence, number: int, columns: list[Sequence[str]]) -> str:
    rows = join_rows(zip(*columns, strict=True), len(columns), sentence)
    return f"#{one_line(sentence.id or str(number))}\n{rows}"


def _graph_columns(graph: Graph, words: int) -> list[list[str]]:
    """TOP, PRED and the arguments. Of two labels on one pair, the first is kept."""
    tops, predicates = ["-"] * words, ["-"] * words
    arguments = {head: ["_"] * words for head in sorted(set(graph.heads)) if head}
    for head, word, label in zip(graph.heads, graph.dependents, graph.labels, strict=True):
        if head == 0:
            tops[word - 1] = "+"
        elif arguments[head][word - 1] == "_":
            arguments[head][word - 1] = label
            predicates[head - 1] = "+"
    return [tops, predicates, *arguments.values()]
