"""The experiment file: its keys, and the checks that need nothing but the file."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from arcbraid.errors import SettingsError
from arcbraid.settings import Section, explain
from arcbraid.training.config import read_toml

TRAIN, DEV = "train", "dev"

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w-]{0,63}$")]  # It names a folder too.
Some = Annotated[list[str], Field(min_length=1)]
Minutes = Annotated[float, Field(gt=0)]
Measure = Literal["f1", "precision", "recall", "unlabelled", "without_punctuation", "parsing_rate"]


class Dataset(Section):
    """Files as `[NAME=]FILE`, relative to the data folder. A pattern must match one file."""

    train: Some
    dev: Some | None = None
    dev_ids: Annotated[str, Field(min_length=1)] | None = None
    """In place of `dev`: hold out the training sentences whose ids begin with this."""
    test: dict[Name, Some] = Field(default_factory=dict)
    layers: Some | None = None
    """The layers to learn. By default, all."""


class Variant(Section):
    """What it leaves out comes from its `init` variant, or else from the top of the file."""

    preset: str | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    max_minutes: Minutes | None = None
    datasets: Some | None = None
    init: str | None = None
    """An earlier variant, whose model of the same dataset and seed this one goes on from."""


class VariantTable(Section):
    """A row for each variant, and a column for each layer and measure."""

    kind: Literal["variants"] = "variants"
    title: str = "Variants"
    set: str = DEV
    variants: Some | None = None
    layers: Some | None = None
    """Names or kinds of layer. By default, every name."""
    measures: Annotated[tuple[Measure, ...], Field(min_length=1)] = ("f1",)
    averages: bool = False
    """Add the score of the layers' pooled counts, and the mean of their scores."""
    baseline: str | None = None
    costs: bool = False
    """Add steps, epochs and CPU minutes."""


class GridTable(Section):
    """Four variants that cross two traits, with the differences along both."""

    kind: Literal["grid"]
    title: str
    set: str = DEV
    brackets: str | None = None
    """A second set, whose figures stand in brackets."""
    layer: str
    """A name, or a kind that stands for one layer in each dataset."""
    measure: Measure = "f1"
    rows: tuple[str, str]
    columns: tuple[str, str]
    variants: tuple[tuple[str, str], tuple[str, str]]


class OrderPlot(Section):
    """Mean step against arc length, for each dataset of a variant."""

    variant: str
    set: str = DEV


Table = Annotated[VariantTable | GridTable, Field(discriminator="kind")]


class Design(Section):
    seeds: Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1)]
    preset: str = "fast"
    settings: dict[str, Any] = Field(default_factory=dict)
    max_minutes: Minutes | None = None
    datasets: Annotated[dict[Name, Dataset], Field(min_length=1)]
    variants: Annotated[dict[Name, Variant], Field(min_length=1)]
    tables: tuple[Table, ...] = (VariantTable(costs=True),)
    plots: tuple[OrderPlot, ...] = ()


def read_design(path: str | Path) -> Design:
    try:
        design = Design.model_validate(read_toml(path))
    except ValidationError as error:
        raise SettingsError(f"{path}: {explain(error)}; see docs/experiments.md") from None
    try:
        _check(design)
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from None
    return design


def check_known(where: str, what: str, names: Iterable[object], known: Collection[object]) -> None:
    for name in names:
        if name is not None and name not in known:
            choices = ", ".join(map(str, known)) or "none"
            raise SettingsError(f"{where}: there is no {what} {name!r}; the choices are {choices}")


def variants_of(table: Table, design: Design) -> list[str]:
    if isinstance(table, GridTable):
        return [name for row in table.variants for name in row]
    names = table.variants or list(design.variants)
    return names if table.baseline in (None, *names) else [str(table.baseline), *names]


def _check(design: Design) -> None:
    if len(set(design.seeds)) < len(design.seeds):
        raise SettingsError("seeds: a seed is repeated; give each once")
    for name, dataset in design.datasets.items():
        if (dataset.dev is None) == (dataset.dev_ids is None):
            raise SettingsError(f"datasets.{name}: give either dev or dev_ids")
        if taken := {TRAIN, DEV}.intersection(dataset.test):
            raise SettingsError(f"datasets.{name}.test: choose another name than {min(taken)}")
    for place, (name, variant) in enumerate(design.variants.items()):
        check_known(f"variants.{name}", "dataset", variant.datasets or (), design.datasets)
        earlier = list(design.variants)[:place]
        check_known(f"variants.{name}.init", "earlier variant", [variant.init], earlier)
    for place, table in enumerate(design.tables):
        check_known(f"tables.{place}", "variant", variants_of(table, design), design.variants)
        if isinstance(table, VariantTable) and table.averages and "parsing_rate" in table.measures:
            raise SettingsError(f"tables.{place}: parsing_rate cannot be pooled; drop averages")
    check_known("plots", "variant", [plot.variant for plot in design.plots], design.variants)
