"""Learning a segmenter from sentences that carry their raw text."""

import random
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from arcbraid.annotation import Sentence
from arcbraid.text import Segmenter
from arcbraid.text.atoms import ABSENT
from arcbraid.text.boundaries import (
    DILATIONS,
    EMBEDDING_LIMIT,
    SENTENCE,
    STATE_SCALE,
    UPDATE_LIMIT,
    WEIGHT_SCALE,
    WIDTH,
    BoundaryNetwork,
    Vocabulary,
    neighbours,
)
from arcbraid.text.glyphs import Array
from arcbraid.text.multiwords import Expander
from arcbraid.training.segmenter_data import (
    MOST_TAGS,
    NO_TAG,
    Examples,
    Paragraph,
    find_conventions,
    find_unspaced_scripts,
    gold_paragraphs,
    make_examples,
    tokens_of,
)
from arcbraid.training.segmenter_prose import invent_prose

_MOST_SENTENCES = 60_000
_MOST_FEATURES = 40_000
_EPOCHS = 16
_FEWEST_STEPS = 150
_HURRIED_STEPS = 50
"""Taken even with no time left, so that the result is usable."""
_MOST_STEPS = 4000
_BATCH_ATOMS = 1000
_PROSE_SHARE = 0.4
_PROSE_WEIGHT = 4
_LEARNING_RATE = 6e-3
_WEIGHT_DECAY = 0.3
_TAG_WEIGHT = 0.1
_FEATURE_DROPOUT = 0.3
_FREQUENT = 300
_DROPOUT = 0.2


def train_segmenter(
    train: Sequence[Sentence], dev: Sequence[Sentence], *, seed: int, max_seconds: float
) -> Segmenter | None:
    """Returns None if no sentence has its text. `dev` sets how readily a sentence is ended.

    The result depends only on the seed, unless the time limit hurries the schedule.
    """
    deadline = time.monotonic() + max_seconds
    paragraphs = gold_paragraphs(_with_text(train))
    if not paragraphs:
        return None
    tokens = tokens_of(paragraphs)
    scripts = find_unspaced_scripts(tokens)
    expander = Expander.learn((token.form, token.words) for token in tokens if token.words)
    real = make_examples(paragraphs, scripts)
    invented = invent_prose(paragraphs, random.Random(seed))
    prose = make_examples(invented, scripts) if invented else real
    held_out = gold_paragraphs(_with_text(dev))
    vocabulary = _choose_features(real, prose)

    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(seed)
        model = _Model(len(vocabulary.keys))
        _fit(model, vocabulary, real, prose, np.random.default_rng(seed), deadline)
    tensors = {"keys": vocabulary.keys, **model.quantised()}
    tensors["output_bias"][SENTENCE] -= _best_threshold(BoundaryNetwork(tensors), held_out, scripts)
    return Segmenter(BoundaryNetwork(tensors), expander, find_conventions(real, scripts))


def _with_text(sentences: Sequence[Sentence]) -> list[Sentence]:
    return [sentence for sentence in sentences if sentence.text][:_MOST_SENTENCES]


def _choose_features(real: Examples, prose: Examples) -> Vocabulary:
    """The commonest features. Those seen once are left out, to stand for the unseen ones."""
    shapes = np.unique(np.concatenate([real.atoms.keys[:2], prose.atoms.keys[:2]], axis=1))
    keys, counts = np.unique(real.atoms.keys[2:], return_counts=True)
    order = np.argsort(-counts, kind="stable")
    keys = np.concatenate([shapes, keys[order][counts[order] > 1]])
    keys = keys[keys != ABSENT]
    _, first_in_slot = np.unique(Vocabulary.slots(keys), return_index=True)
    return Vocabulary(np.insert(keys[np.sort(first_in_slot)[:_MOST_FEATURES]], 0, ABSENT))


class _Model(nn.Module):
    """`BoundaryNetwork` in real numbers, with further outputs for the tags."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.embeddings = nn.Parameter(0.05 * torch.randn(features, WIDTH))
        self.layers = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in DILATIONS)
        self.output = nn.Linear(WIDTH, 3)
        self.tagger = nn.Linear(WIDTH, MOST_TAGS)

    def forward(self, rows: Array, bounds: Array, noise: Tensor) -> tuple[Tensor, Tensor]:
        """`rows` is [FEATURES, atoms]; `noise` is [atoms, WIDTH], the dropout of the input."""
        atoms = torch.from_numpy(rows.nonzero()[1])
        vectors = self.embeddings.index_select(0, torch.from_numpy(rows[rows != 0]))
        states = torch.zeros_like(noise).index_add(0, atoms, vectors) * noise
        limit = EMBEDDING_LIMIT / STATE_SCALE
        states = functional.hardtanh(states, -limit, limit)
        for layer, window in zip(self.layers, neighbours(bounds, len(states) + 1), strict=True):
            padded = functional.pad(states, (0, 0, 0, 1))
            inputs = padded.index_select(0, torch.from_numpy(window[:-1].ravel()))
            update = layer(inputs.view(len(states), -1))
            states = states + functional.hardtanh(update, 0, UPDATE_LIMIT / STATE_SCALE)
        return self.output(states), self.tagger(states)

    def matrices(self) -> list[Tensor]:
        return [p for m in (self.layers, self.output) for p in m.parameters() if p.dim() == 2]

    def quantised(self) -> dict[str, Array]:
        def rounded(values: Tensor, scale: int, kind: type[np.signedinteger]) -> Array:
            limit = np.iinfo(kind).max
            return (
                (values.detach() * scale)
                .round()
                .clamp(-limit, limit)
                .contiguous()
                .numpy()
                .astype(kind)
            )

        matrices: list[Tensor] = [matrix.T for matrix in self.matrices()]
        biases: list[Tensor] = [p for p in self.layers.parameters() if p.dim() == 1]
        embeddings = rounded(self.embeddings, STATE_SCALE, np.int8)
        embeddings[0] = 0
        return {
            "embeddings": embeddings,
            "filters": rounded(torch.stack(matrices[:-1]), WEIGHT_SCALE, np.int8),
            "biases": rounded(torch.stack(biases), STATE_SCALE, np.int16),
            "output": rounded(matrices[-1], WEIGHT_SCALE, np.int8),
            "output_bias": self.output.bias.detach().numpy().copy(),
        }


def _batches(
    bounds: Array, weights: Array, rng: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    """Endless batches: their atoms, and the bounds of their paragraphs.

    In each pass, a paragraph is taken with the probability in `weights`.
    """
    spans = [np.arange(start, end) for start, end in pairwise(bounds)]
    while True:
        batch, size = [], 0
        chosen = rng.permutation(np.flatnonzero(rng.random(len(spans)) < weights))
        for place, paragraph in enumerate(chosen, 1):
            batch.append(spans[paragraph])
            size += len(batch[-1])
            if size >= _BATCH_ATOMS or place == len(chosen):
                yield np.concatenate(batch), np.cumsum([0, *map(len, batch)])
                batch, size = [], 0


def _count_steps(steps_per_epoch: float) -> int:
    """A small corpus gains from more passes, and can afford them."""
    wanted = max(_EPOCHS * steps_per_epoch, min(3 * _EPOCHS * steps_per_epoch, _MOST_STEPS / 3))
    return int(min(max(wanted, _FEWEST_STEPS), _MOST_STEPS))


def _fit(
    model: _Model,
    vocabulary: Vocabulary,
    real: Examples,
    prose: Examples,
    rng: np.random.Generator,
    deadline: float,
) -> None:
    rows = np.concatenate([vocabulary.rows(part.atoms.keys) for part in (real, prose)], axis=1)
    targets = torch.from_numpy(np.concatenate([real.targets, prose.targets])).float()
    tags = torch.from_numpy(np.concatenate([real.tags, prose.tags]))
    bounds = np.append(real.atoms.bounds, prose.atoms.bounds[1:] + len(real.tags))
    weights = np.where(bounds[:-1] < len(real.tags), 1, _PROSE_SHARE)
    counted = torch.ones_like(targets)
    # Cutting a well-formed sentence in two harms more than missing an end that has no mark.
    counted[len(real.tags) :, SENTENCE] = _PROSE_WEIGHT
    # The last atom of a paragraph always ends a token and a sentence, so it teaches neither.
    counted[bounds[1:] - 1, :2] = 0
    # Drawing dropout afresh would take longer than the rest of a step.
    noise = functional.dropout(torch.ones(4096, WIDTH), _DROPOUT)
    # Rare features are hidden more often, as new text lacks more of them.
    hidden = _FEATURE_DROPOUT * _FREQUENT / (_FREQUENT + np.bincount(rows.ravel()))

    steps = _count_steps(np.diff(bounds) @ weights / _BATCH_ATOMS)
    optimiser = torch.optim.AdamW(
        model.parameters(), betas=(0.9, 0.99), weight_decay=_WEIGHT_DECAY, fused=True
    )
    seconds = max(deadline - time.monotonic(), 1e-9)
    for step, (atoms, batch_bounds) in enumerate(_batches(bounds, weights, rng)):
        # The clock only takes over the schedule in the second half of the time.
        clock = 1 - 2 * (deadline - time.monotonic()) / seconds
        progress = max(step / steps, min(clock, step / _HURRIED_STEPS))
        if progress >= 1:
            break
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min((step + 1) / 20, 1 - progress)
        batch_rows = rows[:, atoms]
        batch_rows *= rng.random(batch_rows.shape) >= hidden[batch_rows]
        batch_noise = noise[rng.integers(len(noise), size=len(atoms))]
        scores, tag_scores = model(batch_rows, batch_bounds, batch_noise)
        loss = functional.binary_cross_entropy_with_logits(
            scores, targets[atoms], counted[atoms], reduction="sum"
        ) + _TAG_WEIGHT * functional.cross_entropy(
            tag_scores, tags[atoms], ignore_index=NO_TAG, reduction="sum"
        )
        optimiser.zero_grad()
        (loss / _BATCH_ATOMS).backward()
        optimiser.step()
        with torch.no_grad():
            for matrix in model.matrices():
                matrix.clamp_(-127 / WEIGHT_SCALE, 127 / WEIGHT_SCALE)


def _best_threshold(
    network: BoundaryNetwork, paragraphs: Sequence[Paragraph], scripts: Sequence[int]
) -> float:
    """The score above which to end a sentence: 0, unless another is clearly better."""
    if not paragraphs:
        return 0
    atoms, targets, _ = make_examples(paragraphs, scripts)
    scores = network(atoms)[:, SENTENCE]
    scores[atoms.bounds[1:] - 1] = np.inf

    def cost(threshold: float) -> float:
        return np.count_nonzero((scores > threshold) != targets[:, SENTENCE]) + 10 * abs(threshold)

    return min(np.linspace(-2, 2, 17).tolist(), key=cost)
