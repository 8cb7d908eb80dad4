"""The English Web Treebank with its PropBank graphs: what the bundled model is trained on."""

import hashlib
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from arcbraid import formats
from arcbraid.annotation import Sentence
from arcbraid.errors import ArcbraidError
from arcbraid.files import atomic_text, open_text
from arcbraid.sources import propbank
from arcbraid.sources.archives import Repository

SPLITS = ("train", "dev", "test")
_TREEBANK = "https://github.com/UniversalDependencies/UD_English-EWT"
_DOCUMENTS = "not-to-release/sources"
_LISTS = "not-to-release/file-lists"
_SKELETONS = "data/google/ewt"

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Release:
    """The revisions to build from, and what must come out."""

    treebank: Repository
    original_tokens: Repository
    roles: Repository
    checksums: Mapping[str, str]
    """The SHA-256 of each file before compression. A host may repack an archive at any time."""


PINNED = Release(
    treebank=Repository(
        _TREEBANK, "r2.16", ("en_ewt-ud-*.conllu", f"{_LISTS}/*", f"{_DOCUMENTS}/*.conllu")
    ),
    original_tokens=Repository(_TREEBANK, "r2.2", (f"{_DOCUMENTS}/*.conllu",)),
    roles=Repository(
        "https://github.com/propbank/propbank-release", "4abade0", (f"{_SKELETONS}/*.gold_skel",)
    ),
    checksums={
        "en_ewt-ud-train.conllu": (
            "3fb78e2b55482c8ee00caa653af436c88c9e5bc9a73ce26e4ae3ddc79d2b7e7b"
        ),
        "en_ewt-ud-dev.conllu": (
            "531a54ff90d6ab12201c5a50c3e78e6ddac4de69abc4bce5d275d3cd29efe2b6"
        ),
        "en_ewt-ud-test.conllu": (
            "e266e515a0a7547657ed3d90d9ba46487d6bd251f27ad4269d4e8a427c8555cd"
        ),
        "en_ewt-propbank-train.sdp": (
            "ecfc978e0f5b6a364e7bed597fdf84ec379a15633dbddaa3c274c9af42a37a54"
        ),
        "en_ewt-propbank-dev.sdp": (
            "a1fa66e4c482bd454ca333a053788049475dfc35173a5c048b564169395ef6e6"
        ),
        "en_ewt-propbank-test.sdp": (
            "2840dc4c95c3bc3a00e52d192a787080f00f7fc4094c10fec99b01c854be97c5"
        ),
    },
)


def fetch(folder: Path, archives: Path | None = None, release: Release = PINNED) -> list[Path]:
    """Put the gzipped files in `folder` and return their paths.

    Nothing is written until every file has passed its check, and no file is ever replaced.
    `archives` is a folder with copies of the repositories' archives, to use without a network.
    """
    targets = {name: folder / f"{name}.gz" for name in release.checksums}
    missing = [name for name, target in targets.items() if not target.exists()]
    for name, target in targets.items():
        if name not in missing and _checksum(target) != release.checksums[name]:
            raise ArcbraidError(f"{target} is not the pinned file; move it, or name another folder")
    if missing:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".fetch-", dir=folder) as scratch:
            built = _build(release, Path(scratch), archives)
            for name in missing:
                if (found := _checksum(built / name)) != release.checksums[name]:
                    raise ArcbraidError(
                        f"{name} came out with SHA-256 {found}, not {release.checksums[name]}, so "
                        "nothing was written; check that the archives are of the pinned revisions"
                    )
            for name in missing:
                with open_text(built / name) as source, atomic_text(targets[name]) as output:
                    output.writelines(source)
    return list(targets.values())


def _checksum(path: Path) -> str:
    with open_text(path) as text:
        return hashlib.sha256(text.read().encode()).hexdigest()


def _build(release: Release, scratch: Path, archives: Path | None) -> Path:
    """Return a folder with the treebank's files and the converted graphs."""
    treebank, original, roles = scratch / "treebank", scratch / "original", scratch / "roles"
    release.treebank.unpack(treebank, archives)
    release.original_tokens.unpack(original, archives)
    release.roles.unpack(roles, archives)
    for split in SPLITS:
        log.info("converting PropBank's %s documents", split)
        graphs = _graphs(split, treebank, original, roles)
        formats.write(graphs, treebank / f"en_ewt-propbank-{split}.sdp", layer=propbank.GRAPH)
    return treebank


def _graphs(split: str, treebank: Path, original: Path, roles: Path) -> Iterator[Sentence]:
    with open_text(treebank / _LISTS / f"files.{split}") as listing:
        names = [Path(name) for name in listing.read().split()]
    for name in names:
        # A name reads GENRE/DOCUMENT.xml.conllu.
        genre, file = name.parent.name, name.name
        document = list(formats.read(treebank / _DOCUMENTS / genre / file))
        skeletons = roles / _SKELETONS / genre / "00" / f"{name.stem}.gold_skel"
        if skeletons.exists():
            tokens = list(formats.read(original / _DOCUMENTS / genre / file, words_only=True))
            yield from propbank.annotate(document, tokens, propbank.read_skeletons(skeletons))
        else:
            yield from propbank.annotate(document, [], [])
