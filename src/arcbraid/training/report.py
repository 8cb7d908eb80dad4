"""What a run tells its user: a progress bar, dev scores as it goes, and a JSON Lines log."""

import json
from collections import Counter
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn


class Report:
    def __init__(self, log: Path | None, quiet: bool) -> None:
        self.log = log
        self.console = Console(stderr=True, quiet=quiet, markup=False, highlight=False)
        self.bar = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[pace]}"),
            console=self.console,
            transient=True,
            refresh_per_second=2,
            disable=not self.console.is_terminal,
        )
        self._task = self.bar.add_task("", total=1, pace="")
        self._totals: Counter[str] = Counter()
        self._words = 0
        self._seconds = 0.0

    def update(self, words: int, seconds: float, notes: Mapping[str, float]) -> None:
        self._words += words
        self._seconds += seconds
        self._totals.update({name: value * words for name, value in notes.items()})

    def advance(self, stage: str, progress: float, phase_seconds: float) -> None:
        left = timedelta(seconds=round(phase_seconds * (1 - progress) / max(progress, 1e-9)))
        pace = f"{self._words / self._seconds:,.0f} words/s, " if self._seconds else ""
        self.bar.update(
            self._task, description=stage, completed=progress, pace=f"{pace}{left} left"
        )

    def evaluation(self, record: dict[str, Any], scores: Mapping[str, float], best: bool) -> None:
        """Close a stretch of updates with its dev F1 for each layer."""
        record |= {name: round(total / self._words, 4) for name, total in self._totals.items()}
        record["words_per_second"] = round(self._words / max(self._seconds, 1e-9))
        record |= {"dev": {name: round(score, 2) for name, score in scores.items()}, "best": best}
        if self.log:
            with self.log.open("a", encoding="utf-8") as file:
                file.write(json.dumps(record) + "\n")
        figures = "  ".join(f"{name} {score:.2f}" for name, score in scores.items())
        self.say(
            f"{timedelta(seconds=round(record['seconds']))}  {record['objective']}  "
            f"epoch {record['epoch']:.1f}  {record['words_per_second']:,} words/s  "
            f"{figures}{'  *' if best else ''}"
        )
        self._totals.clear()
        self._words, self._seconds = 0, 0.0

    def say(self, message: str) -> None:
        self.console.print(message, soft_wrap=True)
