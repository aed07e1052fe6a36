"""Messages as core/support/packing.h has them: a list of fields, each after its length."""

import struct
from collections.abc import Iterable
from typing import BinaryIO

Message = list[bytes]
SIZE = struct.Struct("=Q")


def pack(fields: Iterable[bytes]) -> bytes:
    return b"".join(SIZE.pack(len(field)) + field for field in fields)


def unpack(packed: bytes) -> Message:
    fields, at = [], 0
    while at < len(packed):
        start = at + SIZE.size
        at = start + SIZE.unpack_from(packed, at)[0]
        fields.append(packed[start:at])
    return fields


def texts(*words: str) -> Message:
    return [word.encode(errors="replace") for word in words]


def send(channel: BinaryIO, message: Message) -> None:
    channel.write(pack([pack(message)]))
    channel.flush()


def receive(channel: BinaryIO) -> Message:
    """Empty once the other end has hung up."""
    header = channel.read(SIZE.size)
    return unpack(channel.read(SIZE.unpack(header)[0])) if header else []
