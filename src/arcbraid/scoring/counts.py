"""Precision, recall and F1 from counts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Scores = dict[str, Any]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]


def percent(part: float, whole: float) -> float:
    """A share of nothing is 0, where the SemEval scorer prints NaN, which JSON cannot hold."""
    return 100 * float(part) / float(whole) if whole else 0.0


def f_score(gold: int, system: int, correct: int) -> Scores:
    return {
        "precision": percent(correct, system),
        "recall": percent(correct, gold),
        "f1": percent(2 * correct, gold + system),
        "gold": int(gold),
        "system": int(system),
        "correct": int(correct),
    }


def set_score(gold: set[Any], system: set[Any]) -> Scores:
    return f_score(len(gold), len(system), len(gold & system))
