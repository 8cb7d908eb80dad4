"""Time the AD3 solver beside the C++ `ad3` library, on one thread and at the same tolerance.

    PYTHONPATH=PEER python benchmarks/ad3.py [--sentences 64] [--tolerance 1e-3]
    PYTHONPATH=PEER python benchmarks/ad3.py --model DIR --file FILE

The problems are random, or those that a peng2017 model makes of a file's sentences.
docs/ad3.md says how to build the peer. `compare` takes any list of problems.
"""

import argparse
import os
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from arcbraid.decoding.ad3 import CrossParts, LabelledArcs, Problem, round_solution, solve
from arcbraid.formats import read_corpus
from arcbraid.runtime.folder import ModelFolder
from arcbraid.runtime.model import Model

# This file has the peer's name, and would be imported in its place.
sys.path[:] = [path for path in sys.path if not os.path.isfile(f"{path or '.'}/ad3.py")]  # noqa: PTH113


@dataclass
class Comparison:
    words: int
    ours: float  # seconds: laying out and solving
    rounding: float  # seconds
    peer: float  # seconds: solving alone, without building its factor graphs
    our_objective: float
    peer_objective: float
    worst_gap: float  # the largest relative difference in one problem's objective
    plain: float  # the share of heads that needed no iteration
    unconverged: float  # the share of heads that ran out of iterations

    def __str__(self):
        return (
            f"ours {self.words / self.ours:,.0f} words/s"
            f" ({self.words / (self.ours + self.rounding):,.0f} with rounding),"
            f" C++ {self.words / self.peer:,.0f}: {self.peer / self.ours:.1f} times as fast\n"
            f"  objective {self.our_objective:.2f} against {self.peer_objective:.2f},"
            f" worst gap {self.worst_gap:.1e};"
            f" heads: {self.plain:.1%} plain, {self.unconverged:.1%} unconverged"
        )


def compare(
    problems: Sequence[Problem],
    tolerance: float = 1e-3,
    max_iterations: int = 500,
    agreement: float = 5e-3,
    words: int | None = None,
) -> Comparison:
    """Solve the problems both ways. Fail if two objectives differ by a share above `agreement`.

    `words` is their number without roots and padding.
    """
    settings = {"tolerance": tolerance, "max_iterations": max_iterations}
    solve(problems[0], **settings)  # compile
    seconds, objectives, solutions = np.zeros(3), [], []
    for problem in problems:
        fresh = Problem(**{name: getattr(problem, name) for name in Problem.__dataclass_fields__})
        start = time.process_time()
        solution = solve(fresh, **settings)
        solved = time.process_time()
        round_solution(fresh, solution)
        rounded = time.process_time()
        # The peer is quickest on either one graph a head or one for all, so it gets the better.
        trials = [_solve_with_peer(problem, split, **settings) for split in (False, True)]
        seconds += solved - start, rounded - solved, min(spent for spent, _ in trials)
        objectives.append((solution.objective, trials[1][1]))
        solutions.append(solution)
    ours, peer = np.array(objectives).T
    iterations = np.concatenate([solution.iterations for solution in solutions])
    is_head = np.concatenate([np.isin(range(len(p.predicate_scores)), p.heads) for p in problems])
    result = Comparison(
        words or len(iterations),
        *seconds,
        our_objective=ours.sum(),
        peer_objective=peer.sum(),
        worst_gap=(abs(ours - peer) / np.maximum(abs(peer), 1)).max(),
        plain=(iterations[is_head] == 0).mean(),
        unconverged=1 - np.concatenate([each.converged for each in solutions])[is_head].mean(),
    )
    if result.worst_gap > agreement:
        raise AssertionError(f"the objectives disagree: {result}")
    return result


def _solve_with_peer(problem, split, tolerance, max_iterations):
    """Seconds and objective. Eta is that of Peng et al."""
    graphs = _peer_graphs(problem, split)
    start = time.process_time()
    results = [graph.solve(eta=0.05, max_iter=max_iterations, tol=tolerance) for graph in graphs]
    return time.process_time() - start, sum(result[0] for result in results)


def _peer_graphs(problem, split):
    """The same relaxation in the peer's terms: a factor graph for each head if `split`."""
    from ad3 import PFactorGraph

    if problem.required_arcs is not None or problem.required_labelled is not None:
        raise ValueError("the peer cannot be given required arcs")
    graphs = defaultdict(PFactorGraph)

    def graph_of(head):
        return graphs[head if split else 0]

    def variable(head, score):
        created = graph_of(head).create_binary_variable()
        created.set_log_potential(float(score))
        return created

    labelled, arcs = {}, {}  # number -> head, variable
    by_arc, by_role, by_predicate = defaultdict(list), defaultdict(list), defaultdict(list)
    for index, arc in enumerate(problem.labelled_arcs.tolist()):
        if problem.allowed is None or problem.allowed.flat[arc]:
            head = problem.heads[arc // problem.tasks]
            label = variable(head, problem.labelled.scores[index])
            labelled[index] = head, label
            by_arc[arc].append(label)
            if role := problem.roles[index]:
                by_role[head, arc % problem.tasks, role].append(label)
    for arc, labels in by_arc.items():
        head = problem.heads[arc // problem.tasks]
        output = variable(head, problem.arc_scores.flat[arc])
        arcs[arc] = head, output
        by_predicate[head, arc % problem.tasks].append(output)
        graph_of(head).create_factor_logic("XOROUT", [*labels, output])
    predicates = {key: variable(key[0], problem.predicate_scores[key]) for key in by_predicate}
    for (head, task), inputs in by_predicate.items():
        graph_of(head).create_factor_logic("OROUT", [*inputs, predicates[head, task]])
    for (head, task, _), uses in by_role.items():
        if len(uses) > 1:
            inputs, negated = [*uses, predicates[head, task]], [False] * len(uses) + [True]
            graph_of(head).create_factor_logic("ATMOSTONE", inputs, negated)
    for parts, known in ((problem.cross_arcs, arcs), (problem.cross_labelled, labelled)):
        for row, score in zip(parts.members.tolist(), parts.scores.tolist(), strict=True):
            if all(member in known for member in row if member >= 0):
                head, inputs = known[row[0]][0], [known[m][1] for m in row if m >= 0]
                if len(inputs) == 2:
                    graph_of(head).create_factor_pair(inputs, score)
                else:
                    graph_of(head).create_factor_logic("ANDOUT", [*inputs, variable(head, score)])
    return list(graphs.values())


def random_problem(rng, sentences, margin, cross, labels=(40, 40, 60)):
    """A pruned three-task batch, with scores that favour a hidden graph by `margin`.

    A margin of 0 imitates the start of training: small noise, and the costs of the hinge loss.
    """
    tasks, words = len(labels), 23 * sentences
    heads = np.repeat(np.arange(words), np.minimum(rng.geometric(0.15, words) - 1, 20))
    plausible = rng.random((len(heads), 1)) < 0.2
    gold = plausible & (rng.random((len(heads), tasks)) < 0.7)
    allowed = gold | (rng.random(gold.shape) < 0.55)
    noise = 1.0 if margin else 0.1

    def scores(on, weight=1.0):
        return weight * (margin * (2.0 * on - 1) + rng.normal(0, noise, on.shape))

    tables, masks = [], []
    for task, count in enumerate(labels):
        frequency = 1 / np.arange(1, count + 1)  # Zipf's law; an arc keeps about 8 labels
        drawn = rng.choice(count, len(heads), p=frequency / frequency.sum())
        right = (drawn[:, None] == np.arange(count)) & gold[:, [task]]
        kept = right | (rng.random(right.shape) < 2 * frequency)
        masks.append(kept & allowed[:, [task]])
        tables.append(scores(right) + (0 if margin else np.where(right, -0.6, 0.4)))
    listed = LabelledArcs.from_dense(tables, masks)

    options = defaultdict(list)
    for index, arc in enumerate((listed.pairs * tasks + listed.tasks).tolist()):
        options[arc].append(index)
    unlabelled, labelled = [], []
    for pair in range(len(heads) if cross else 0):
        present = (pair * tasks + np.flatnonzero(allowed[pair])).tolist()
        for arcs in [*combinations(present, 2), *combinations(present, 3)]:
            unlabelled.append((*arcs, -1)[:3])
            tuples = list(product(*(options[arc] for arc in arcs)))
            seen = rng.random(len(tuples)) < (0.25 if len(arcs) == 2 else 0.03)
            labelled += [(*tuples[index], -1)[:3] for index in np.flatnonzero(seen)]

    def parts(rows):
        spread = cross * noise
        return CrossParts(np.array(rows, int).reshape(-1, 3), rng.normal(0, spread, len(rows)))

    is_predicate = np.zeros((words, tasks), bool)
    np.logical_or.at(is_predicate, heads, gold)
    return Problem(
        heads=heads,
        predicate_scores=scores(is_predicate, 0.5),
        arc_scores=scores(gold, 0.5),
        allowed=allowed,
        labelled=listed,
        deterministic=[rng.random(count) < 0.6 for count in labels],
        cross_arcs=parts(unlabelled),
        cross_labelled=parts(labelled),
    )


def model_problems(folder, file):
    """The problems that parsing a file would solve, one for each batch."""
    from arcbraid.training.joint import pruned_batches

    model = Model.open(ModelFolder(folder))
    if not model.inventory.grammar:
        sys.exit(f"{folder} is not a peng2017 model")
    sentences = read_corpus([file]).sentences
    batches = pruned_batches(model, model.decoder.settings, sentences, with_gold=False)
    return list(map(model.decoder.problem, batches)), sum(map(len, sentences))


SCENARIOS = {
    "confident, joint": (3.0, 0.5),
    "unsure, joint": (1.5, 0.5),
    "untrained, joint": (0.0, 0.3),
    "confident, no cross-task parts": (3.0, 0.0),
    "untrained, no cross-task parts": (0.0, 0.0),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sentences", type=int, default=64)
    parser.add_argument("--batch", type=int, default=16, help="sentences in one problem")
    parser.add_argument("--tolerance", type=float, default=1e-3)
    parser.add_argument("--model", help="a peng2017 model folder")
    parser.add_argument("--file", help="the sentences for the model")
    options = parser.parse_args()
    if bool(options.model) != bool(options.file):
        parser.error("--model and --file go together")
    if options.model:
        problems, words = model_problems(options.model, options.file)
        trials = [compare(problems, options.tolerance, words=words) for _ in range(3)]
        ours, peer = min(t.ours for t in trials), min(t.peer for t in trials)
        print(f"{words:,} words, best of 3: {replace(trials[0], ours=ours, peer=peer)}")
        return
    for name, (margin, cross) in SCENARIOS.items():
        rng = np.random.default_rng(0)
        starts = range(0, options.sentences, options.batch)
        sizes = [min(options.batch, options.sentences - start) for start in starts]
        problems = [random_problem(rng, size, margin, cross) for size in sizes]
        print(f"{name}: {compare(problems, options.tolerance)}", flush=True)


if __name__ == "__main__":
    main()
