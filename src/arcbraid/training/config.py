"""Settings from a preset, a user's TOML file and a model to start from."""

import tomllib
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from arcbraid.errors import SettingsError
from arcbraid.files import open_text
from arcbraid.settings import Settings, explain

PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}

Config = str | Path | Mapping[str, Any] | None


def read_toml(path: str | Path) -> dict[str, Any]:
    with open_text(path) as file:
        try:
            return tomllib.loads(file.read())
        except tomllib.TOMLDecodeError as error:
            raise SettingsError(f"{path}: not valid TOML: {error}") from None


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key. Anything else, lists included, is replaced."""
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if both_tables else value
    return merged


def load_settings(
    preset: str,
    config: Config,
    inherited: Mapping[str, Any],
    options: Mapping[str, Any] | None = None,
) -> Settings:
    """In rising order of force: the preset, what a model hands on, `config`, and options."""
    if preset not in PRESETS:
        raise SettingsError(f"there is no preset {preset!r}; choose from {', '.join(PRESETS)}")
    is_file = isinstance(config, str | Path)
    changes = read_toml(config) if isinstance(config, str | Path) else config or {}
    defaults = merge({"network": {"kind": "fast"}}, read_toml(PRESETS[preset]))
    try:
        return Settings.model_validate(reduce(merge, [inherited, changes, options or {}], defaults))
    except ValidationError as error:
        source = config if is_file else "config" if config else f"preset {preset}"
        raise SettingsError(f"{source}: {explain(error)}; see docs/settings.md") from None
