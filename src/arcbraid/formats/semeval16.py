"""The format of SemEval-2016 Task 9, in which a word has one row for each of its heads."""

from collections.abc import Iterable, Iterator

from arcbraid.annotation import TOP, Graph, Sentence
from arcbraid.errors import Origin
from arcbraid.formats.names import LEMMA, XPOS, as_graph, graph_in_file_name, with_graph
from arcbraid.formats.rows import (
    Block,
    Reading,
    add_tags,
    blocks,
    check_ids,
    check_width,
    join_rows,
    parse_head,
    pos_tags,
    split_cells,
    tag_cells,
)

_ROOT = "Root"


def read(lines: Iterable[str], reading: Reading) -> Iterator[Sentence]:
    return reading.each(blocks(lines), _parse)


def _parse(block: Block, reading: Reading) -> Sentence:
    table = split_cells(block)
    check_width(table, 10, "SemEval-2016 has 10 columns", block, reading)
    words: dict[int, list[str]] = {}
    for line, cells in enumerate(table, block.first_row):
        if not words or cells[:2] != next(reversed(words.values()))[:2]:
            words[line] = cells
    ids, forms, lemmas, coarse, fine, *_ = zip(*words.values(), strict=True)
    check_ids(ids, list(words), reading)
    sentence = Sentence(list(forms), origin=Origin(reading.file, block.line), lines=list(words))
    if reading.words_only:
        return sentence

    add_tags(sentence, LEMMA, lemmas)
    add_tags(sentence, XPOS, coarse if set(fine) == {"_"} else fine)
    arcs = []
    for line, cells in enumerate(table, block.first_row):
        if cells[6] != "_":
            head = parse_head(cells[6], len(forms), Origin(reading.file, line))
            label = TOP if (head, cells[7]) == (0, _ROOT) else cells[7]
            arcs.append((head, int(cells[0]), label))
    sentence.graphs[reading.layer or graph_in_file_name(reading.file)] = Graph.from_arcs(arcs)
    return sentence


def write(sentences: Iterable[Sentence], layer: str | None) -> Iterator[str]:
    for sentence, name in with_graph(sentences, layer):
        words = len(sentence)
        incoming: list[list[tuple[str, str]]] = [[] for _ in range(words)]
        for head, word, label in as_graph(sentence, name):
            shown = _ROOT if (head, label) == (0, TOP) else label or "_"
            incoming[word - 1].append((str(head), shown))
        lemmas = tag_cells(sentence.tags.get(LEMMA), words)
        columns = zip(
            sentence.forms, lemmas, tag_cells(pos_tags(sentence), words), incoming, strict=True
        )
        rows = [
            (str(word), form, lemma, pos, pos, "_", *arc, "_", "_")
            for word, (form, lemma, pos, arcs) in enumerate(columns, 1)
            for arc in arcs or [("_", "_")]
        ]
        yield join_rows(rows, 10, sentence)
