"""Joint decoding of graphs by AD3 (Martins et al., 2015), as Peng et al. (2017) use it.

Scores in, arrays out. Importing this package imports Numba: `pip install 'arcbraid[ad3]'`.
"""

from arcbraid.decoding.ad3.problem import CrossParts, LabelledArcs, Problem
from arcbraid.decoding.ad3.required import InfeasibleError
from arcbraid.decoding.ad3.rounding import Graphs, round_solution
from arcbraid.decoding.ad3.solver import Solution, solve

__all__ = [
    "CrossParts",
    "Graphs",
    "InfeasibleError",
    "LabelledArcs",
    "Problem",
    "Solution",
    "round_solution",
    "solve",
]
