"""New sentences in the manner of the gold ones, for a teacher to label.

Plain text is seldom of the treebank's own kind. Swapping like words and like phrases between its
sentences (Shi, Livescu and Gimpel 2021) gives more of that kind.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from random import Random

from arcbraid.annotation import Layer, Sentence

_PHRASE_SWAPS = 0.15
_WORD_SWAPS = 0.2
_LONGEST = 100  # It also bounds the depth of recursion.


@dataclass(slots=True)
class _Node:
    form: str
    kind: Hashable
    """Words of one kind have the same tags, and the same label in the tree."""
    before: list["_Node"] = field(default_factory=list)
    after: list["_Node"] = field(default_factory=list)


def variations(
    sentences: Sequence[Sentence], layers: Sequence[Layer], rounds: int
) -> Iterator[tuple[str, ...]]:
    """The words of so many variations on each sentence. They depend on the sentences alone."""
    tags = [layer.name for layer in layers if layer.kind == "tag" and layer.codec == "plain"]
    alike: dict[Hashable, list[_Node]] = defaultdict(list)
    roots = [_roots(each, tags, alike) for each in sentences if len(each) <= _LONGEST]
    random = Random(0)

    def words(node: _Node, may_swap: bool) -> Iterator[str]:
        if may_swap and random.random() < _PHRASE_SWAPS:
            node, may_swap = random.choice(alike[node.kind]), False
        for child in node.before:
            yield from words(child, may_swap)
        yield (random.choice(alike[node.kind]) if random.random() < _WORD_SWAPS else node).form
        for child in node.after:
            yield from words(child, may_swap)

    for _ in range(rounds):
        for tops in roots:
            yield tuple(form for top in tops for form in words(top, may_swap=len(tops) == 1))


def _roots(sentence: Sentence, tags: list[str], alike: dict[Hashable, list[_Node]]) -> list[_Node]:
    """Of its first tree. Without a whole tree, every word stands alone."""
    tree = next((each for each in sentence.trees.values() if None not in each.heads), None)
    columns = [sentence.tags[name] for name in tags if name in sentence.tags]
    columns += [tree.labels] if tree else []
    kinds = zip(*columns, strict=True) if columns else sentence.forms
    nodes = [_Node(form, kind) for form, kind in zip(sentence.forms, kinds, strict=True)]
    roots = []
    for word, node in enumerate(nodes, 1):
        alike[node.kind].append(node)
        if head := tree and tree.heads[word - 1]:
            (nodes[head - 1].before if word < head else nodes[head - 1].after).append(node)
        else:
            roots.append(node)
    return roots
