"""Cycles, reachability and the faults of a tree."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from graphlib import CycleError, TopologicalSorter

from arcbraid.annotation import Graph, Node, Sentence, Tree
from arcbraid.errors import InputError


def has_cycle(graph: Graph) -> bool:
    """Whether the arcs between words form a cycle."""
    sorter: TopologicalSorter[int] = TopologicalSorter()
    for head, dependent in zip(graph.heads, graph.dependents, strict=True):
        sorter.add(dependent, head)
    try:
        sorter.prepare()
    except CycleError:
        return True
    return False


def is_connected(graph: Graph, words: int) -> bool:
    """Whether 0 reaches every word, or may do so through a word whose arcs are unknown."""
    children: dict[Hashable, list[Hashable]] = defaultdict(list)
    for head, dependent in zip(graph.heads, graph.dependents, strict=True):
        children[head].append(dependent)
    for source, target, _ in graph.empty_arcs:
        children[_vertex(source)].append(_vertex(target))
    frontier: list[Hashable] = [0, *graph.unknown]
    reached = set()
    while frontier:
        reached.add(vertex := frontier.pop())
        frontier += children.pop(vertex, ())
    return reached.issuperset(range(words + 1))


def _vertex(node: Node) -> Hashable:
    return node if node.empty else node.word


def tree_cycle(tree: Tree) -> list[int]:
    """The words of one cycle, if there is any."""
    visited_from = [0] * (len(tree.heads) + 1)
    for start in range(1, len(visited_from)):
        word: int | None = start
        while word and not visited_from[word]:
            visited_from[word] = start
            word = tree.heads[word - 1]
        if word and visited_from[word] == start:
            cycle = [word]
            while (head := tree.heads[cycle[-1] - 1]) and head != word:
                cycle.append(head)
            return sorted(cycle)
    return []


def describe(sentence: Sentence) -> str:
    return f"sentence {sentence.id}" if sentence.id else "the sentence"


def tree_faults(sentence: Sentence, several_roots: bool = False) -> Iterator[InputError]:
    for tree in sentence.trees.values():
        if cycle := tree_cycle(tree):
            problem = f"{describe(sentence)} has a cycle at {_places(cycle, sentence)}; mend a head"
            yield InputError(problem, sentence.origin_of(cycle[0]))
        if not several_roots and tree.heads.count(0) > 1:
            roots = [word for word, head in enumerate(tree.heads, 1) if head == 0]
            problem = (
                f"{describe(sentence)} has {len(roots)} roots, {_places(roots, sentence)}; "
                "attach all but one to a word, or allow several roots"
            )
            yield InputError(problem, sentence.origin_of(roots[0]))


def _places(words: list[int], sentence: Sentence) -> str:
    text = _listing("word", words)
    if sentence.lines:
        text += f" on {_listing('line', [sentence.lines[word - 1] for word in words])}"
    return text


def _listing(noun: str, numbers: list[int]) -> str:
    *others, last = [*map(str, numbers[:5]), "more"] if len(numbers) > 6 else map(str, numbers)
    return f"{noun}s {', '.join(others)} and {last}" if others else f"{noun} {last}"
