"""Checksums that tell a damaged file of tensors or arrays from a whole one."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from grasp_core.errors import GraspError

_KEY = "crc32"


def checksum(tensors: Mapping[str, Tensor]) -> dict[str, str]:
    """The safetensors metadata by which `read_tensors` checks these tensors, on the host."""
    crc = 0
    for name, tensor in sorted(tensors.items()):
        crc = zlib.crc32(name.encode(), crc)
        crc = zlib.crc32(tensor.contiguous().flatten().view(torch.uint8).numpy().data, crc)
    return {_KEY: f"{crc:08x}"}


def read_tensors(path: Path, remedy: str) -> tuple[dict[str, Tensor], dict[str, str]]:
    """A safetensors file's tensors and metadata. A file need not have a checksum."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise GraspError(f"{path} is missing or damaged ({error}); {remedy}") from None
    if _KEY in metadata and metadata[_KEY] != checksum(tensors)[_KEY]:
        raise GraspError(f"{path} is damaged (its checksum is wrong); {remedy}")
    return tensors, metadata


def verify_zip(path: Path) -> None:
    """Raise `BadZipFile` unless each member of a torch or NumPy archive has its stored CRC."""
    try:
        with zipfile.ZipFile(path) as archive:
            damaged = archive.testzip()
    except (zlib.error, EOFError, ValueError, RuntimeError) as error:
        raise zipfile.BadZipFile(error) from None
    if damaged is not None:
        raise zipfile.BadZipFile(f"wrong CRC of {damaged}")
