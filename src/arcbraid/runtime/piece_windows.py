"""Laying the subword pieces of a batch out for a transformer, which reads only so many at once."""

import numpy as np

from arcbraid.decoding.arrays import Ints


def piece_windows(pieces: Ints, frame: tuple[Ints, Ints], window: int) -> tuple[Ints, Ints]:
    """From each position's pieces [B, T, PIECES] to windows [N, L] that overlap by half.

    Each window stands between the frame's two runs of special pieces. Also returns where each
    position's first and last piece lie [B * T, 2], in the window that has them nearest its middle.
    """
    opening, closing = frame
    stride = window // 2
    counts = np.count_nonzero(pieces, axis=2)
    totals = counts.sum(1)
    width = len(opening) + min(window, int(totals.max())) + len(closing)
    windows_of = 1 + np.maximum(0, -((window - totals) // stride))

    windows = np.zeros((windows_of.sum(), width), np.int64)
    starts = np.cumsum(windows_of) - windows_of
    for sentence, start, count in zip(pieces, starts, windows_of, strict=True):
        ids = sentence[sentence > 0]
        for number in range(count):
            row = np.concatenate([opening, ids[number * stride :][:window], closing])
            windows[start + number, : len(row)] = row

    ends = counts.cumsum(1)
    places = np.stack([ends - counts, ends - 1], 2)  # [B, T, 2], within the sentence
    numbers = np.clip((places - stride // 2) // stride, 0, windows_of[:, None, None] - 1)
    places = len(opening) + places - numbers * stride
    # The root, padding, and a word that the tokenizer drops all stand for the whole sentence.
    places[counts == 0] = numbers[counts == 0] = 0
    return windows, ((starts[:, None, None] + numbers) * width + places).reshape(-1, 2)
