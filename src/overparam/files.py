"""Writing files so that an interruption never leaves half of one."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from overparam.errors import InputError


def check_destination(argument: str, path: Path, suffixes: Collection[str], keep: Path | None = None) -> None:
    """Refuse, before any work, a place where the result could not be saved, or that is the input file `keep`."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{argument} {path} must end in {', '.join(suffixes)}.")
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(f"{argument} {path} cannot be written. Name a file in a folder that exists and is yours.")
    if keep is not None and path.exists() and keep.exists() and path.samefile(keep):
        raise InputError(f"{argument} {path} would overwrite the table being read. Choose another name.")


def unused_name(name: str) -> Path:
    """`name` in the current folder, numbered if need be so that no earlier file is lost."""
    path, number = Path(name), 1
    while path.exists():
        number += 1
        path = Path(name).with_stem(f"{Path(name).stem}-{number}")
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name to write to, which takes the place of `path` once the writing has succeeded."""
    temporary = path.with_name(f".{path.stem}.{os.getpid()}.part{path.suffix}")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    except OSError as error:  # which would name the temporary file, or none
        raise OSError(f"{path} could not be written: {error.strerror or error}.") from error
    finally:
        temporary.unlink(missing_ok=True)
