"""Training data from its public sources, by pinned revision and checksum."""

from arcbraid.sources.ewt import fetch

__all__ = ["fetch"]
