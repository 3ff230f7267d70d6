"""From bytes to text, a block at a time, so that a large file is never held whole."""

import io
from collections.abc import Iterator

from overparam.errors import InputError
from overparam.tables.options import Findings
from overparam.tables.unpacking import BLOCK, File


def text_blocks(file: File, encoding: str | None, findings: Findings) -> Iterator[str]:
    """Runs of whole lines, each line ending in a line feed."""
    encoding = encoding or _guess_encoding(file, findings)
    with io.TextIOWrapper(file.open(), encoding) as stream:
        try:
            while block := (stream.read(BLOCK) + stream.readline()).removeprefix("\ufeff"):
                if "\0" in block:
                    raise _not_text(file, encoding)
                yield block if block.endswith("\n") else block + "\n"
        except UnicodeError as error:
            raise InputError(f"it is not text in the encoding {encoding!r} ({error}). Give `encoding`.") from error


def _guess_encoding(file: File, findings: Findings) -> str:
    """ftfy's guess for the first block that is not plain ASCII, which every encoding that it knows reads alike."""
    with file.open() as stream:
        while (block := stream.read(BLOCK)) and block.isascii():
            pass
        block += stream.readline()
    if not block:
        return "utf-8"
    from ftfy import guess_bytes

    _, encoding = guess_bytes(block + b"\0" * (len(block) % 2))  # a line of UTF-16 ends one byte after its \n
    if not encoding.startswith("utf"):
        name = encoding.removeprefix("sloppy-")
        findings.notes.append(f"Read the text as {name}, since it is not UTF-8. If names look wrong, give `encoding`.")
    return encoding


def _not_text(file: File, encoding: str) -> InputError:
    from filetype import guess_extension

    with file.open() as stream:
        start = stream.read(BLOCK)
    if kind := guess_extension(start):
        return InputError(f"it is not text, but seems to be a .{kind} file. If it is a table, give it that ending.")
    with io.TextIOWrapper(file.open(), encoding, errors="replace") as stream:
        line = next(number for number, text in enumerate(stream, start=1) if "\0" in text)
    return InputError(
        f"line {line} holds a NUL character, so the file is damaged or is not text. If it is UTF-16, give "
        "encoding='utf-16-le'."
    )
