import gzip
import os
import stat

import pytest

from arcbraid.errors import ArcbraidError, InputError
from arcbraid.files import atomic_folder, atomic_text, open_text

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and modes")


def text_of(path, **options):
    with open_text(path, **options) as stream:
        return "".join(stream)


def write_then_fail(path):
    with atomic_text(path) as output:
        output.write("half")
        raise KeyboardInterrupt


def test_line_ends_and_byte_order_mark(tmp_path):
    path = tmp_path / "a.txt"
    path.write_bytes(b"\xef\xbb\xbfa\r\nb\rc")
    assert text_of(path) == "a\nb\nc"
    assert text_of(path, keep_line_ends=True) == "a\r\nb\rc"


@pytest.mark.parametrize("before", [0, 3, 20_000])
@pytest.mark.parametrize(("name", "pack"), [("a.txt", bytes), ("a.txt.gz", gzip.compress)])
def test_a_bad_byte_is_found_by_line(tmp_path, before, name, pack):
    (tmp_path / name).write_bytes(pack("é!\n".encode() * before + b"caf\xe9\n" + b"more\n" * 9))
    with pytest.raises(InputError, match=f"line {before + 1}: byte 0xE9 is not UTF-8"):
        text_of(tmp_path / name)


@pytest.mark.parametrize("content", [b"plain", gzip.compress(b"text" * 99)[:-9]])
def test_broken_gzip(tmp_path, content):
    (tmp_path / "a.gz").write_bytes(content)
    with pytest.raises(InputError, match="not a whole gzip file"):
        text_of(tmp_path / "a.gz")


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(InputError, match="nothing: cannot be read"):
        text_of(tmp_path / "nothing")
    with pytest.raises(ArcbraidError, match="folder does not exist"):
        write_then_fail(tmp_path / "no" / "file")


def test_gzip_by_suffix(tmp_path):
    with atomic_text(tmp_path / "a.gz") as output:
        output.write("é\n")
    assert gzip.decompress((tmp_path / "a.gz").read_bytes()) == "é\n".encode()


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "a"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_then_fail(path)
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("a", "old")]


@posix
def test_links_and_permissions_survive(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    with atomic_text(link) as output:
        output.write("new")
    assert link.is_symlink()
    assert (real.read_text(), stat.S_IMODE(real.stat().st_mode)) == ("new", 0o600)


@posix
def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with atomic_text(pipe) as output:
        output.write("through")
    assert (os.read(reader, 99), pipe.is_fifo()) == (b"through", True)
    os.close(reader)


def test_a_folder_is_swapped_only_on_success(tmp_path):
    def save(name, fail=False):
        with atomic_folder(tmp_path / "runs" / "model") as draft:
            (draft / name).touch()
            if fail:
                raise KeyboardInterrupt

    def contents():
        return sorted(path.name for path in (tmp_path / "runs").rglob("*"))

    save("first")
    with pytest.raises(KeyboardInterrupt):
        save("second", fail=True)
    assert contents() == ["first", "model"]
    save("third")
    assert contents() == ["model", "third"]
