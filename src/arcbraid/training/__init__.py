"""One training loop, an objective for each method, checkpoints and export."""

from arcbraid.errors import require

require("train", "torch", "onnx")
