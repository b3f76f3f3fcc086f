"""Files in a work directory. A tool may have left links there, so none is followed."""

import contextlib
import errno
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import BinaryIO

FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


@contextlib.contextmanager
def _place(work: int, path: str, make: bool) -> Iterator[tuple[int, str]]:
    """The open folder that holds `path`, and the name within it."""
    given = PurePosixPath("/work", path)
    if not given.is_relative_to("/work") or ".." in given.parts or len(given.parts) < 3:
        raise ValueError(f"{path!r} is not a file under /work")
    folder = os.dup(work)
    try:
        for name in given.parts[2:-1]:
            if make:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            above, folder = folder, os.open(name, FOLDER, dir_fd=folder)
            os.close(above)
        yield folder, given.name
    finally:
        os.close(folder)


def put(work: int, path: str, source: BinaryIO, executable: bool) -> None:
    with _place(work, path, make=True) as (folder, name):
        draft = f".upload-{secrets.token_hex(8)}"
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o755 if executable else 0o644, dir_fd=folder)
        try:
            with open(descriptor, "wb") as target:
                shutil.copyfileobj(source, target, 1 << 20)
            os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
        except BaseException:
            os.unlink(draft, dir_fd=folder)
            raise


def get(work: int, path: str) -> bytes:
    with _place(work, path, make=False) as (folder, name):
        def opener(file: str, flags: int) -> int:
            return os.open(file, flags | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)

        with open(name, "rb", opener=opener) as source:
            if not stat.S_ISREG(os.fstat(source.fileno()).st_mode):
                raise OSError(errno.EINVAL, "not an ordinary file", path)
            return source.read()
