"""Writing a result to a file, whole or not at all."""

import os
import tempfile
from collections.abc import AsyncIterable, AsyncIterator
from pathlib import Path

from sette_cli.output import UnusableInput, progress


async def save(chunks: AsyncIterable[bytes], file: Path, *, private: bool = False) -> int:
    """The file appears only when it is whole, so a broken export never replaces a good one."""
    try:
        with (
            tempfile.TemporaryDirectory(dir=file.parent, prefix=".sette-") as scratch,
            (part := Path(scratch) / "part").open("wb") as output,
            progress("Bytes", None) as advance,
        ):
            async for chunk in chunks:
                advance(output.write(chunk))
            output.flush()
            os.fsync(output.fileno())
            if private:
                part.chmod(0o600)
            part.replace(file)
            return output.tell()
    except OSError as error:
        raise UnusableInput(f"cannot write {file}: {error.strerror}") from None


async def write(content: bytes, file: Path) -> int:
    async def whole() -> AsyncIterator[bytes]:
        yield content

    return await save(whole(), file)
