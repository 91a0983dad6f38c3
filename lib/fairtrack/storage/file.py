"""What a listing tells of a file, on any file system."""

from dataclasses import dataclass


@dataclass(frozen=True)
class File:
    path: str
    size: int
    modified_ms: int
