"""An objective turns a batch into a loss. The one training loop runs them all."""

from arcbraid.settings import Phase, Settings
from arcbraid.training.objectives.base import Loss, Objective
from arcbraid.training.objectives.single import Goldish, Reinforce, SingleOracle
from arcbraid.training.objectives.wide import WideGoldish, WideOracle, WideReinforce

_OBJECTIVES: dict[tuple[str, str], type[Objective]] = {
    ("goldish", "wide"): WideGoldish,
    ("oracle", "wide"): WideOracle,
    ("reinforce", "wide"): WideReinforce,
    ("goldish", "single"): Goldish,
    ("oracle", "single"): SingleOracle,
    ("reinforce", "single"): Reinforce,
}


def objective_for(phase: Phase, settings: Settings) -> type[Objective]:
    if phase.objective == "hinge":
        from arcbraid.training.objectives.hinge import Hinge  # Late: Numba is slow to load.

        return Hinge
    return _OBJECTIVES[phase.objective, settings.decoding.steps]


__all__ = ["Loss", "Objective", "objective_for"]
