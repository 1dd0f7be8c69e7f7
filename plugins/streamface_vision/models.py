"""Model files: named arrays in an `.npz`, marked with their kind and format version."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from streamface import Array, StreamfaceError


class Model(dict[str, Array]):
    """The arrays of one file. Asking for one that it lacks is an error that names the file."""

    def __init__(self, path: Path, arrays: Mapping[str, Array]) -> None:
        super().__init__(arrays)
        self.path = path

    def __missing__(self, name: str) -> Array:
        raise self.damaged(f"it has no array '{name}'")

    def damaged(self, fault: str) -> StreamfaceError:
        return StreamfaceError(f"{self.path} is damaged: {fault}. Restore it, or train it again.")

    def shaped(self, name: str, *shape: int | None) -> Array:
        """An array of numbers, checked against a shape in which None stands for any length."""
        array = self[name]
        fits = array.ndim == len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
        )
        if not fits:
            raise self.damaged(f"'{name}' has the shape {array.shape}, not {shape}")
        if array.dtype.kind not in "biuf" or np.isnan(array).any():
            raise self.damaged(f"'{name}' holds something other than numbers")
        return array


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only when it is complete."""
    partial = path.with_name(f"{path.stem}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        partial.replace(path)
    except OSError as error:
        raise StreamfaceError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        if partial.exists():
            partial.unlink()


def save_model(
    path: Path, kind: str, arrays: Mapping[str, ArrayLike], version: int = 1, compress: bool = True
) -> None:
    """Numbers and text may stand among the arrays; they come back with no dimensions."""
    save = np.savez_compressed if compress else np.savez
    with replacing(path) as partial, partial.open("wb") as file:
        save(file, allow_pickle=False, kind=kind, version=version, **arrays)


def load_model(path: Path, kind: str, version: int = 1) -> Model:
    """The read-only arrays of a model of this kind, read once in each process."""
    try:
        status = path.stat()
        model = _read(path, status.st_mtime_ns, status.st_size)
    except OSError as error:
        raise StreamfaceError(f"Cannot read the model {path}: {error.strerror}.") from None
    if "kind" not in model:
        raise StreamfaceError(f"{path} is not a streamface model: it does not name its kind.")
    if str(model["kind"]) != kind:
        raise StreamfaceError(f"{path} is a model of the kind '{model['kind']}', not '{kind}'.")
    if (found := int(model.shaped("version"))) > version:
        raise StreamfaceError(
            f"{path} has format version {found}, and this streamface reads up to {version}. "
            "Upgrade streamface."
        )
    return model


@lru_cache(maxsize=32)
def _read(path: Path, _modified: int, _size: int) -> Model:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            if archive.zip and (broken := archive.zip.testzip()):
                raise zipfile.BadZipFile(f"{broken} fails its checksum")
            arrays = {name: np.asarray(archive[name]) for name in archive.files}
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError) as error:
        raise StreamfaceError(f"{path} is damaged, or is no .npz model ({error}).") from None
    for array in arrays.values():
        array.flags.writeable = False
    return Model(path, arrays)
