"""Unpacking part of a GitHub repository, as it stood at one revision."""

import logging
import shutil
import tarfile
import zlib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from http.client import HTTPException
from pathlib import Path
from typing import IO
from urllib.request import urlopen

from arcbraid.errors import InputError, Origin

MAX_UNPACKED_BYTES = 1 << 30
_TIMEOUT_SECONDS = 60

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Repository:
    address: str
    revision: str
    wanted: tuple[str, ...]
    """Patterns of the paths to unpack. A `*` also matches slashes."""

    @property
    def url(self) -> str:
        return f"{self.address}/archive/{self.revision}.tar.gz"

    @property
    def archive_name(self) -> str:
        return f"{self.address.rpartition('/')[2]}-{self.revision}.tar.gz"

    def unpack(self, folder: Path, archives: Path | None = None) -> None:
        """Put the wanted files in `folder`, from the host or from a copy in `archives`."""
        place = str(archives / self.archive_name) if archives else self.url
        log.info("reading %s", place)
        try:
            with (
                Path(place).open("rb") if archives else urlopen(place, timeout=_TIMEOUT_SECONDS)
            ) as stream:
                self._extract(stream, folder)
        except (OSError, EOFError, HTTPException, tarfile.TarError, zlib.error) as error:
            raise InputError(
                f"cannot unpack this archive ({error}). Save {self.url} as {self.archive_name} "
                "in a folder, and name that folder with --archives.",
                Origin(place),
            ) from error

    def _extract(self, stream: IO[bytes], folder: Path) -> None:
        """Copy the bytes of plain files alone: no link, device or permission is ever made."""
        size = 0
        with tarfile.open(fileobj=stream, mode="r|gz") as archive:
            for member in archive:
                # The first part of each name is the repository and revision.
                name = member.name.partition("/")[2]
                if not member.isfile() or not any(fnmatchcase(name, p) for p in self.wanted):
                    continue
                target = (folder / name).resolve()
                if not target.is_relative_to(folder.resolve()):
                    raise tarfile.TarError(f"{member.name!r} leads out of its folder")
                size += member.size
                if size > MAX_UNPACKED_BYTES:
                    raise tarfile.TarError(f"it holds more than {MAX_UNPACKED_BYTES:,} bytes")
                target.parent.mkdir(parents=True, exist_ok=True)
                if content := archive.extractfile(member):
                    with target.open("wb") as file:
                        shutil.copyfileobj(content, file)
