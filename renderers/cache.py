"""Files in the user's cache folder that only save time. Whatever is wrong with one, it counts as absent."""

from contextlib import suppress
from pathlib import Path
from zlib import crc32

CHECKSUM_BYTES = 4


def read(file: Path, origin: bytes) -> bytes | None:
    """What was kept, if it is whole and was made from the same `origin`."""
    with suppress(OSError):
        kept = file.read_bytes()
        if kept[:CHECKSUM_BYTES] == _checksum(origin, content := kept[CHECKSUM_BYTES:]):
            return content
    return None


def write(file: Path, origin: bytes, content: bytes) -> None:
    """No lock is needed: a file that is half written fails its checksum, like one that is damaged."""
    with suppress(OSError):
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        file.write_bytes(_checksum(origin, content) + content)


def _checksum(origin: bytes, content: bytes) -> bytes:
    return crc32(content, crc32(origin)).to_bytes(CHECKSUM_BYTES)
