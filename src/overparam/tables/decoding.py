"""From bytes in any encoding to UTF-8, a block at a time, so that a large file is never held whole."""

import codecs
import io
from collections.abc import Iterator

from overparam.errors import InputError
from overparam.tables.options import Findings
from overparam.tables.unpacking import BLOCK, File


def utf8_blocks(file: File, encoding: str | None, findings: Findings) -> Iterator[bytes]:
    """Runs of whole lines in UTF-8, each line ending in a line feed."""
    try:
        for block in _transcoded(file, encoding, findings):
            if b"\0" in block:
                raise _not_text(file, encoding)
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            yield block.removeprefix(codecs.BOM_UTF8) + b"\n" * (not block.endswith(b"\n"))
    except UnicodeError as error:
        raise InputError(f"it is damaged, or is not text in that encoding ({error}). Give `encoding`.") from error


def _transcoded(file: File, encoding: str | None, findings: Findings) -> Iterator[bytes]:
    """Plain ASCII is alike in every encoding that can be guessed, so the guess waits for the first other block."""
    with file.open() as stream:
        start = 0
        while not encoding and (block := stream.read(BLOCK) + stream.readline()):
            if block.isascii():
                start += len(block)
                yield block
            else:
                encoding = _guess_encoding(block, findings)
                stream.seek(start)
        with io.TextIOWrapper(stream, encoding or "ascii") as text:
            while lines := text.read(BLOCK) + text.readline():
                yield lines.encode()


def _guess_encoding(block: bytes, findings: Findings) -> str:
    from ftfy import guess_bytes

    _, encoding = guess_bytes(block + b"\0" * (len(block) % 2))  # a line of UTF-16 ends one byte after its \n
    if not encoding.startswith("utf"):
        name = encoding.removeprefix("sloppy-")
        findings.notes.append(f"Read the text as {name}, since it is not UTF-8. If names look wrong, give `encoding`.")
    return encoding


def _not_text(file: File, encoding: str | None) -> InputError:
    from filetype import guess_extension

    with file.open() as stream:
        start = stream.read(BLOCK)
    if kind := guess_extension(start):
        return InputError(f"it is not text, but seems to be a .{kind} file. If it is a table, give it that ending.")
    with io.TextIOWrapper(file.open(), encoding or "utf-8", errors="replace") as stream:
        line = next(number for number, text in enumerate(stream, start=1) if "\0" in text)
    return InputError(
        f"line {line} holds a NUL character, so the file is damaged or is not text. If it is UTF-16, give "
        "encoding='utf-16-le'."
    )
