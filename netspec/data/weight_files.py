"""Weights from files, as [from, to]."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from netspec.arrays import Array
from netspec.data.data_file import DataFile
from netspec.data.grid import numbers_of, read_grid
from netspec.data.mesh_files import mesh_weights
from netspec.errors import InputError, Position, listing, shown
from netspec.files import format_of, read_bytes


def read_tensors(path: Path, named_at: Position | None = None) -> dict[str, Array]:
    try:
        return safetensors.numpy.load(read_bytes(path, named_at))
    except (SafetensorError, KeyError) as error:
        raise InputError(f'"{shown(path)}" is damaged, or is not a safetensors file ({error}).', named_at) from None


def tensor_bytes(tensors: Mapping[str, Array]) -> bytes:
    # safetensors writes a strided view's memory as if it were contiguous.
    return safetensors.numpy.save({str(name): np.ascontiguousarray(array) for name, array in tensors.items()})


def read_weights(path: Path, shapes: Mapping[str, tuple[int, int]], named_at: Position | None) -> dict[str, Array]:
    """Return the named projections' weights, or say how the file differs from them."""
    if path.suffix.lower() == ".safetensors":
        found = read_tensors(path, named_at)
    elif format_of(path) == ".weights":
        found = mesh_weights(path, shapes, named_at)
    else:
        file = DataFile(path, named_at)
        file.refuse_binary()
        found = dict.fromkeys(shapes, numbers_of(read_grid(file)))
    differences = [
        f'"{name}" is {" x ".join(map(str, found[name].shape))} there and {rows} x {columns} here'
        for name, (rows, columns) in shapes.items()
        if name in found and found[name].shape != (rows, columns)
    ]
    if missing := [name for name in shapes if name not in found]:
        differences.append(f"it lacks {listing(missing)}, and has {listing(sorted(found))}")
    if differences:
        raise InputError(f'"{shown(path)}" does not fit this network: {"; ".join(differences)}.', named_at)
    return {name: found[name] for name in shapes}
