"""What the server accepts. The command reads these defaults without importing FastAPI."""

from typing import NamedTuple


class Limits(NamedTuple):
    max_bytes: int = 100_000
    """The largest body of a request."""
    max_waiting: int = 128
    """The most requests that are being received, queued or parsed."""
    upload_seconds: float = 10
    """How long a body may take to arrive."""
    drawn_sentences: int = 50
