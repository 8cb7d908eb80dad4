"""The model folder, and all that it takes to run one without torch."""
