"""Splits by a hash of each item's name, so that an item stays in its part whatever else the data holds."""

import zlib


def bucket(name: str, buckets: int) -> int:
    return zlib.crc32(name.encode()) % buckets


def is_drawn(name: str, one_in: int) -> bool:
    return bucket(name, one_in) == 0
