"""Experiments: variants by datasets by seeds from one TOML file, and the tables of their scores."""

from arcbraid.errors import require

require("train", "filelock", "matplotlib")

from arcbraid.training.experiments.command import experiment  # noqa: E402

__all__ = ["experiment"]
