"""Fetching, from small archives that the tests make and serve themselves."""

import gzip
import hashlib
import io
import tarfile
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from arcbraid import formats
from arcbraid.errors import ArcbraidError
from arcbraid.sources import archives as archives_module
from arcbraid.sources import fetch
from arcbraid.sources.ewt import PINNED, SPLITS


def conllu(name, *words):
    rows = (
        f"{i}\t{form}\t{form.lower()}\tX\tXX\t_\t{head}\t{label}\t_\t_\n"
        for i, (form, head, label) in enumerate(map(str.split, words), 1)
    )
    return f"# sent_id = {name}\n{''.join(rows)}\n"


COVERED = conllu("a-1", "We 2 nsubj", "pick 0 root", "up 2 prt", "e 5 dep", "mail 2 obj")
UNCOVERED = conllu("b-1", "Thanks 0 root")
ORIGINAL = conllu("a-1", "We 2 nsubj", "pick 0 root", "up 2 prt", "email 2 obj")
SKELETON = """\
a.xml 0 0 [WORD] PRP (TOP(S(NP*)  -     -           (ARG0*)
a.xml 0 1 [WORD] VBP (VP*         pick  pick_up.04  (V*
a.xml 0 2 [WORD] RP  (PRT*)       -     -           *)
a.xml 0 3 [WORD] NN  (NP*))))     -     -           (ARG1*)

"""
GRAPHS = """\
#SDP 2015
#a-1
1\tWe\twe\tXX\t-\t-\t_\tARG0
2\tpick\tpick\tXX\t-\t+\tpick_up.04\t_
3\tup\tup\tXX\t-\t-\t_\tC-V
4\te\te\tXX\t-\t-\t_\t_
5\tmail\tmail\tXX\t-\t-\t_\tARG1

#b-1
1\tThanks\tthanks\tXX\t-\t-\t_

"""
TREEBANK = {f"en_ewt-ud-{split}.conllu": COVERED + UNCOVERED for split in SPLITS}
EXPECTED = TREEBANK | {f"en_ewt-propbank-{split}.sdp": GRAPHS for split in SPLITS}
RELEASE = replace(
    PINNED, checksums={k: hashlib.sha256(v.encode()).hexdigest() for k, v in EXPECTED.items()}
)


def pack(folder, repository, files, links=()):
    with tarfile.open(folder / repository.archive_name, "w:gz") as archive:
        for name, target in links:
            member = tarfile.TarInfo(f"top/{name}")
            member.type, member.linkname = tarfile.SYMTYPE, str(target)
            archive.addfile(member)
        for name, text in files.items():
            member = tarfile.TarInfo(f"top/{name}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))


@pytest.fixture
def archives(tmp_path):
    folder = tmp_path / "archives"
    folder.mkdir()
    a, b = (f"not-to-release/sources/email/{name}.xml.conllu" for name in "ab")
    listing = "email/a.xml.conllu\nemail/b.xml.conllu\n"
    lists = {f"not-to-release/file-lists/files.{split}": listing for split in SPLITS}
    pack(folder, PINNED.treebank, TREEBANK | lists | {a: COVERED, b: UNCOVERED})
    pack(folder, PINNED.original_tokens, {a: ORIGINAL})
    pack(folder, PINNED.roles, {"data/google/ewt/email/00/a.xml.gold_skel": SKELETON})
    return folder


@pytest.fixture
def served(archives, monkeypatch):
    """The release, with its repositories on a local server."""

    class Host(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return super().translate_path(path.replace("/archive/", "-"))

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(Host, directory=archives)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        moved = {}
        for field in "treebank", "original_tokens", "roles":
            repository = getattr(RELEASE, field)
            name = repository.address.rpartition("/")[2]
            address = f"http://127.0.0.1:{server.server_port}/{name}"
            moved[field] = replace(repository, address=address)
        yield replace(RELEASE, **moved)
        server.shutdown()


def contents(folder):
    return {path.stem: gzip.decompress(path.read_bytes()).decode() for path in folder.iterdir()}


def test_download_and_conversion(served, tmp_path):
    paths = fetch(tmp_path / "out", release=served)
    assert contents(tmp_path / "out") == EXPECTED
    assert len(formats.read_corpus([path for path in paths if "dev" in path.name]).sentences) == 2


def test_a_missing_download_names_the_way_round(served, archives, tmp_path):
    (archives / PINNED.roles.archive_name).unlink()
    with pytest.raises(ArcbraidError, match=r"404.*--archives"):
        fetch(tmp_path / "out", release=served)
    assert contents(tmp_path / "out") == {}


def test_a_second_run_fills_gaps_and_replaces_nothing(archives, tmp_path):
    out = tmp_path / "out"
    first, second, *_ = fetch(out, archives, RELEASE)
    assert fetch(out, tmp_path / "no-archives", RELEASE)[0] == first
    second.unlink()
    fetch(out, archives, RELEASE)
    assert contents(out) == EXPECTED
    first.write_bytes(gzip.compress(b"my edits"))
    with pytest.raises(ArcbraidError, match="not the pinned file"):
        fetch(out, archives, RELEASE)
    assert gzip.decompress(first.read_bytes()) == b"my edits"


def test_the_command_writes_nothing_that_fails_its_checksum(run, archives, tmp_path):
    result = run("fetch", tmp_path / "out", "--archives", archives)
    assert result.returncode == 1
    assert "SHA-256" in result.stderr
    assert contents(tmp_path / "out") == {}


def test_a_cut_archive_is_refused(archives, tmp_path):
    path = archives / PINNED.treebank.archive_name
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(ArcbraidError, match="cannot unpack"):
        fetch(tmp_path / "out", archives, RELEASE)


def test_only_wanted_plain_files_are_unpacked(tmp_path):
    repository = replace(PINNED.roles, wanted=("*.txt",))
    pack(tmp_path, repository, {"a.txt": "a", "b.py": "b"}, [("link.txt", tmp_path)])
    repository.unpack(tmp_path / "out", tmp_path)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["a.txt"]


@pytest.mark.parametrize(("name", "message"), [("../a.txt", "leads out"), ("a.txt", "more than")])
def test_stray_and_oversized_members_are_refused(tmp_path, monkeypatch, name, message):
    monkeypatch.setattr(archives_module, "MAX_UNPACKED_BYTES", 3)
    repository = replace(PINNED.roles, wanted=("*.txt",))
    pack(tmp_path, repository, {name: "four"})
    with pytest.raises(ArcbraidError, match=message):
        repository.unpack(tmp_path / "out", tmp_path)
    assert not list(tmp_path.rglob("*.txt"))


def test_the_pinned_checksums_are_those_of_the_training_data(data):
    for name, checksum in PINNED.checksums.items():
        content = gzip.decompress((data / "ewt" / f"{name}.gz").read_bytes())
        assert hashlib.sha256(content).hexdigest() == checksum
