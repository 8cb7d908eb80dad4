"""The arcs of a whole corpus as arrays, and the comparison of two such sets."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from arcbraid.annotation import Arc, Graph, Layer, Node, Sentence
from arcbraid.scoring.alignment import Alignment
from arcbraid.scoring.counts import Integers, Mask, Scores, f_score, percent

_NO_LABEL = 0
_LENGTHS = {"1": 1, "2": 2, "3": 3, "4": 4, "5-9": 5, "10+": 10}


@dataclass(frozen=True, slots=True)
class Arcs:
    """One entry for each arc. Words have their numbers in the alignment."""

    heads: Integers
    dependents: Integers
    labels: Integers
    lengths: Integers
    """A top's length is its position, as in the SemEval 2015 scorer."""

    def __len__(self) -> int:
        return len(self.heads)

    def __getitem__(self, which: Mask | Integers) -> "Arcs":
        columns = self.heads, self.dependents, self.labels, self.lengths
        return Arcs(*(column[which] for column in columns))


@dataclass(frozen=True, slots=True)
class Comparison:
    """The gold and system arcs of one layer, less those that the gold cannot judge."""

    gold: Arcs
    system: Arcs
    names: list[str | None]
    """The label that each label number stands for."""
    alignment: Alignment

    def where(self, keep: Callable[[Arcs], Mask]) -> "Comparison":
        return replace(self, gold=self.gold[keep(self.gold)], system=self.system[keep(self.system)])

    def labelled(self) -> "Comparison":
        """Without the arcs whose label is unknown, and the system's arcs into the same words."""
        unjudged = self.gold.dependents[self.gold.labels == _NO_LABEL]
        place = self.alignment.place
        return self.where(
            lambda arcs: (arcs.labels != _NO_LABEL) & ~np.isin(place[arcs.dependents], unjudged)
        )

    def unlabelled(self) -> "Comparison":
        """A pair of words counts once, however many labels it has."""
        gold, system = (
            replace(arcs, labels=np.zeros_like(arcs.labels))[
                np.unique(self.pairs(arcs), return_index=True)[1]
            ]
            for arcs in (self.gold, self.system)
        )
        return replace(self, gold=gold, system=system)

    def without_subtypes(self) -> "Comparison":
        """With each step of a label such as `conj:and>nsubj:pass` cut at its first colon."""
        cut = [n and ">".join(s.partition(":")[0] for s in n.split(">")) for n in self.names]
        numbers = {name: number for number, name in enumerate(dict.fromkeys(cut))}
        renumber = np.array([numbers[name] for name in cut])
        gold, system = (replace(a, labels=renumber[a.labels]) for a in (self.gold, self.system))
        return replace(self, gold=gold, system=system, names=list(numbers))

    def pairs(self, arcs: Arcs) -> Integers:
        return arcs.dependents * len(self.alignment.place) + arcs.heads

    def matches(self, arcs: Arcs, others: Arcs) -> Integers:
        """For each arc, how many of the others equal it.

        That is more than one only where subtypes were cut, and udeval counts them all for EULAS.
        """
        keys, known = (self.pairs(a) * len(self.names) + a.labels for a in (arcs, others))
        known.sort()
        return np.searchsorted(known, keys, "right") - np.searchsorted(known, keys, "left")

    def score(self) -> Scores:
        correct = self.matches(self.system, self.gold).sum()
        return f_score(len(self.gold), len(self.system), correct)

    def exact_match(self, annotated: Mask) -> float:
        """The percentage of the `annotated` gold sentences with no arc missing or wrong."""
        sentence_ends = np.cumsum([len(sentence) for sentence in self.alignment.gold])
        exact = annotated.copy()
        for arcs, others in (self.gold, self.system), (self.system, self.gold):
            faults = self.alignment.place[arcs.dependents[self.matches(arcs, others) == 0]]
            exact[np.searchsorted(sentence_ends, faults)] = False
        return percent(exact.sum(), annotated.sum())

    def by_label(self) -> dict[str, Scores]:
        scores = self._by_group(self.names, lambda arcs: arcs.labels)
        return dict(sorted(scores.items()))

    def by_length(self) -> dict[str, Scores]:
        bounds = list(_LENGTHS.values())[1:]
        return self._by_group(list(_LENGTHS), lambda arcs: np.digitize(arcs.lengths, bounds))

    def _by_group(
        self, names: Sequence[str | None], group: Callable[[Arcs], Integers]
    ) -> dict[str, Scores]:
        # Other tokens can give one arc two lengths, so each side counts its own correct arcs.
        found = self.gold[self.matches(self.gold, self.system) > 0]
        right = self.system[self.matches(self.system, self.gold) > 0]
        tallies = (
            np.bincount(group(arcs), minlength=len(names))
            for arcs in (self.gold, self.system, found, right)
        )
        scores = {}
        for name, n_gold, n_system, n_found, n_right in zip(names, *tallies, strict=True):
            if name is not None and n_gold + n_system:
                precision, recall = percent(n_right, n_system), percent(n_found, n_gold)
                f1 = 2 * precision * recall / (precision + recall) if n_found and n_right else 0.0
                exact = {"precision": precision, "f1": f1}
                scores[name] = f_score(n_gold, n_system, n_found) | exact
        return scores


def compare(alignment: Alignment, layer: Layer, *, collapse: bool = True) -> Comparison:
    """Gather a tree or graph layer. Without `collapse`, arcs of empty nodes are left out."""
    numbers: defaultdict[str | None, int] = defaultdict(count(1).__next__, {None: _NO_LABEL})
    gold, unsure = _gather(alignment.gold, layer, numbers, collapse)
    system, _ = _gather(alignment.system, layer, numbers, collapse)
    partner = alignment.partner
    system = replace(system, heads=partner[system.heads], dependents=partner[system.dependents])
    comparison = Comparison(gold, system, list(numbers), alignment)
    if not unsure.any():
        return comparison
    # Where a word may have more heads than the gold lists, only the listed pairs can be judged.
    listed = np.isin(comparison.pairs(system), comparison.pairs(gold))
    return replace(comparison, system=system[listed | ~unsure[alignment.place[system.dependents]]])


def _gather(
    sentences: Sequence[Sentence],
    layer: Layer,
    numbers: defaultdict[str | None, int],
    collapse: bool,
) -> tuple[Arcs, Mask]:
    """The arcs, and for each word whether it may have heads besides."""
    heads: list[int | None] = []
    dependents: list[int] = []
    labels: list[str | None] = []
    unknown: list[int] = []
    starts, stops = [], [0]
    start = 0
    for sentence in sentences:
        size = len(sentence.forms)
        if layer.kind == "tree" and (tree := sentence.trees.get(layer.name)) is not None:
            heads += tree.heads
            dependents += range(1, size + 1)
            labels += tree.labels
        elif layer.kind == "graph" and (graph := sentence.graphs.get(layer.name)) is not None:
            heads += graph.heads
            dependents += graph.dependents
            labels += graph.labels
            if graph.unknown:
                unknown += [start + word for word in graph.unknown]
            if graph.empty_arcs and collapse:
                for arc in set(collapse_empty_nodes(graph)) - set(graph):
                    heads.append(arc.head)
                    dependents.append(arc.dependent)
                    labels.append(arc.label)
        else:
            unknown += range(start + 1, start + size + 1)
        starts.append(start)
        stops.append(len(heads))
        start += size

    offsets = np.repeat(np.array(starts, np.int64), np.diff(stops))
    head = np.nan_to_num(np.array(heads, float), nan=-1).astype(np.int64)  # None becomes -1
    dependent = np.array(dependents, np.int64)
    arcs = Arcs(
        np.where(head > 0, head + offsets, 0),
        dependent + offsets,
        np.fromiter(map(numbers.__getitem__, labels), np.int64, len(labels)),
        np.abs(head - dependent),
    )
    unsure = np.zeros(start + 1, bool)
    unsure[unknown] = unsure[arcs.dependents[head < 0]] = True
    return arcs[head >= 0], unsure


def collapse_empty_nodes(graph: Graph) -> Iterator[Arc]:
    """An arc for each path between words through empty nodes, its labels joined by `>`."""
    outgoing = defaultdict(list)
    for arc in graph.empty_arcs:
        outgoing[arc.head].append(arc)
    paths: list[tuple[tuple[Node, ...], str]] = [
        ((arc.head, arc.dependent), arc.label) for arc in graph.empty_arcs if not arc.head.empty
    ]
    while paths:
        nodes, label = paths.pop()
        if not nodes[-1].empty:
            yield Arc(nodes[0].word, nodes[-1].word, label)
            continue
        paths += [
            ((*nodes, arc.dependent), f"{label}>{arc.label}")
            for arc in outgoing[nodes[-1]]
            if arc.dependent not in nodes[1:]
        ]
