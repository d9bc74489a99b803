"""Write files whole or not at all, and never over an input."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from binormal_ml.errors import DataError

FilePath = str | os.PathLike[str]


def real(path: FilePath) -> Path:
    """The file that a path names, through any links."""
    return Path(os.path.realpath(os.path.expanduser(path)))


def _same(first: FilePath, second: FilePath) -> bool:
    one, other = real(first), real(second)
    if os.path.exists(one) and os.path.exists(other):
        return one.samefile(other)
    return str(one).casefold() == str(other).casefold()  # many file systems ignore case


def require_suffix(path: FilePath, suffixes: Sequence[str]) -> None:
    if Path(path).suffix.lower() not in suffixes:
        raise DataError(f"Cannot write {str(path)!r}: end its name in {' or '.join(suffixes)}.")


def check(outputs: Sequence[FilePath], inputs: Iterable[FilePath] = ()) -> None:
    """Refuse, before any work is done, outputs that cannot or must not be written."""
    for i, path in enumerate(outputs):
        target = real(path)
        exists = os.path.exists(target)
        faults = {
            "it is an input, which is never overwritten": any(_same(path, p) for p in inputs),
            "another output has the same name": any(_same(path, p) for p in outputs[:i]),
            "its folder does not exist": not os.path.isdir(target.parent),
            "it is a folder or a device": exists and not target.is_file(),
            "its folder is read-only": not os.access(target.parent, os.W_OK),
            "it is read-only": exists and not os.access(target, os.W_OK),
        }
        for fault, holds in faults.items():
            if holds:
                raise DataError(f"Cannot write {str(path)!r}: {fault}. Choose another path.")


def _create_like(draft: Path, older: Path) -> None:
    """A file that replaces another is never open to more people than that one was."""
    if not older.exists():
        return
    status = older.stat()
    mode = stat.S_IMODE(status.st_mode)
    draft.touch(0o600, exist_ok=False)
    with suppress(PermissionError):  # some file systems have no permissions to set
        shutil.copystat(older, draft)  # with any access list
    if draft.stat().st_gid != status.st_gid:
        try:
            os.chown(draft, -1, status.st_gid)
        except PermissionError:
            draft.chmod(mode & ~stat.S_IRWXG)


def write(files: Mapping[Any, bytes]) -> None:
    """Each file takes its name only once all of them are on the disk."""
    drafts = {path: real(path).parent / f".{uuid.uuid4().hex}.part" for path in files}
    try:
        for path, draft in drafts.items():
            _create_like(draft, real(path))
            draft.write_bytes(files[path])
        for path, draft in drafts.items():
            draft.replace(real(path))
    except OSError as error:
        raise DataError(f"Cannot write {str(path)!r}: {error.strerror}.") from None
    finally:
        for draft in filter(os.path.exists, drafts.values()):
            draft.unlink()
