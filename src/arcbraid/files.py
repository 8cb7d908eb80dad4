"""Reading text, and writing files and folders so that a failure leaves nothing half-written."""

import gzip
import io
import os
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

from arcbraid.errors import ArcbraidError, InputError, Origin

STANDARD_STREAM = "-"


def display_name(path: str | Path) -> str:
    """What messages call an input file."""
    return "standard input" if str(path) == STANDARD_STREAM else str(path)


def _is_gzip(path: str | Path) -> bool:
    return str(path).lower().endswith(".gz")


class _LineCounter(io.BufferedIOBase):
    """Counts the lines that pass, since a pipe cannot be read again to find a bad byte."""

    def __init__(self, source: Any) -> None:
        self.source = source
        self.lines = 0

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> bytes:
        return self._count(self.source.read(size))

    def read1(self, size: int = -1) -> bytes:
        return self._count(self.source.read1(size))

    def _count(self, chunk: bytes) -> bytes:
        self.lines += chunk.count(b"\n")
        return chunk


@contextmanager
def open_text(path: str | Path, *, keep_line_ends: bool = False) -> Iterator[TextIO]:
    """Open a UTF-8 file, a `.gz` file or `-` for reading.

    Every line end becomes `\\n` unless `keep_line_ends` is set, as offsets into raw text need.
    """
    name = display_name(path)
    with ExitStack() as stack:
        source: Any = sys.stdin
        if str(path) == STANDARD_STREAM:
            source = source.buffer
        else:
            try:
                source = stack.enter_context((gzip.open if _is_gzip(path) else open)(path, "rb"))
            except OSError as error:
                raise InputError(f"cannot be read: {error.strerror}", Origin(name)) from None
        counter: Any = _LineCounter(source)
        try:
            yield io.TextIOWrapper(counter, "utf-8-sig", newline="" if keep_line_ends else None)
        except UnicodeDecodeError as error:
            line = counter.lines - error.object.count(b"\n", error.start) + 1
            problem = f"byte 0x{error.object[error.start]:02X} is not UTF-8; save the file as UTF-8"
            raise InputError(problem, Origin(name, line)) from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            problem = f"is not a whole gzip file ({error}); fetch it again, or drop the .gz"
            raise InputError(problem, Origin(name)) from None


def _sibling(target: Path, purpose: str) -> Path:
    """An unused name in the same folder, from where a rename is atomic."""
    return target.with_name(f".{target.name[:48]}.{os.urandom(4).hex()}.{purpose}")


@contextmanager
def _encoding(binary: Any, compress: bool) -> Iterator[TextIO]:
    with ExitStack() as stack:
        if compress:
            # With no name or time in the header, equal text gives equal bytes.
            binary = stack.enter_context(gzip.GzipFile("", "wb", 6, binary, mtime=0))
        text = io.TextIOWrapper(binary, "utf-8", newline="\n", line_buffering=binary.isatty())
        try:
            yield text
        except UnicodeEncodeError as error:
            near = error.object[max(0, error.start - 20) : error.end + 20]
            raise InputError(f"{near!r} holds a lone surrogate; mend its encoding") from None
        finally:
            text.detach()  # Flushes, and leaves closing to the stream's owner.


@contextmanager
def atomic_text(path: str | Path) -> Iterator[TextIO]:
    """Write a UTF-8 file that appears only once it is whole. `-` is standard output.

    A link is followed, and a file that is replaced keeps its permissions. Devices and pipes
    cannot be replaced, so they are written as the text comes.
    """
    if str(path) in (STANDARD_STREAM, "/dev/stdout"):
        sys.stdout.flush()
        if hasattr(sys.stdout, "buffer"):
            with _encoding(sys.stdout.buffer, compress=False) as text:
                yield text
        else:  # A notebook, or redirect_stdout.
            yield sys.stdout
        return

    given = Path(path)
    is_stream = str(path).startswith(("/dev/fd/", "/dev/stderr")) or (
        given.exists() and not given.is_file()
    )
    target = given.resolve()
    draft = given if is_stream else _sibling(target, "part")
    if target.is_file() and not os.access(target, os.W_OK):
        raise ArcbraidError(f"cannot write {path}: it is read-only")
    try:
        binary = draft.open("ab" if is_stream else "xb")
    except OSError as error:
        reason = error.strerror if target.parent.exists() else "its folder does not exist"
        raise ArcbraidError(f"cannot write {path}: {reason}") from None
    try:
        with binary, _encoding(binary, _is_gzip(path)) as text:
            if not is_stream and target.exists():
                shutil.copymode(target, draft)
            yield text
        if not is_stream:
            draft.replace(target)
    finally:
        if not is_stream:
            draft.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: str | Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `path` if the block succeeds."""
    target = Path(path).resolve()
    if target.exists() and not target.is_dir():
        raise ArcbraidError(f"cannot write the folder {path}: a file has that name")
    draft, former = _sibling(target, "part"), _sibling(target, "old")
    try:
        draft.mkdir(parents=True)
    except OSError as error:
        raise ArcbraidError(f"cannot write the folder {path}: {error.strerror}") from None
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
            target.rename(former)
        draft.rename(target)
    finally:
        if former.exists() and not target.exists():
            former.rename(target)
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(former, ignore_errors=True)
