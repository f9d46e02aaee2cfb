"""Read a binary stream by delimiters as well as by sizes, without a call for each byte."""

from typing import IO

_CHUNK = 2**16
_LONGEST_KEY = 2**16


class Cursor:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._buffer = b""
        self._at = 0

    @property
    def position(self) -> int:
        return self._stream.tell() - len(self._buffer) + self._at

    def look(self, size: int) -> bytes:
        """Return the next bytes without moving on: fewer than `size` at the end of the stream."""
        if self._at + size > len(self._buffer):
            self._buffer = self._buffer[self._at :] + self._stream.read(max(size, _CHUNK))
            self._at = 0
        return self._buffer[self._at : self._at + size]

    def take(self, size: int) -> bytes:
        """Return the next bytes and move on: fewer than `size` at the end of the stream."""
        taken = self.look(size)
        self._at += len(taken)
        return taken

    def take_until(self, delimiter: bytes) -> bytes | None:
        """Move past a one-byte delimiter and return what came before, or None if none is near."""
        end = self._buffer.find(delimiter, self._at)
        if end < 0:
            self.look(_LONGEST_KEY)
            end = self._buffer.find(delimiter, self._at)
            if end < 0:
                return None
        taken, self._at = self._buffer[self._at : end], end + 1
        return taken
