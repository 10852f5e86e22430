"""What a macro writes besides results: its exports and its maps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from pathlib import Path

from ..atomic import PathLike, replacing
from ..chunked.running import in_memory
from ..core.arrays import Array
from ..io.text import rows_of, write_csv
from ..objects import Objects

_destination: ContextVar[Callable[[str], Path] | None] = ContextVar("destination", default=None)


def output_path(path: PathLike) -> Path:
    """Where a macro's export goes, so that it never replaces that of another image.

    In a batch, that is a file of the same name in the image's own folder, `<name>-extras`.
    Otherwise it is `path`, with a number added if that exists.

    Parameters
    ----------
    path
        Where the export went when it was recorded.
    """
    wanted = Path(path)
    if (in_batch := _destination.get()) is not None:
        return in_batch(wanted.name)
    numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in count(2))
    return next(free for free in numbered if not free.exists()) if wanted.exists() else wanted


@contextmanager
def extras_going_to(destination: Callable[[str], Path]) -> Iterator[None]:
    token = _destination.set(destination)
    try:
        yield
    finally:
        _destination.reset(token)


def write_map(name: str, made: Objects | Array) -> None:
    import tifffile

    array = made.labels if isinstance(made, Objects) else in_memory(made, f"The map {name!r}")
    colorful = not isinstance(made, Objects) and array.ndim > 2 and array.shape[-1] in (3, 4)
    with replacing(output_path(f"{name}.tif")) as draft:
        tifffile.imwrite(draft, array, photometric="rgb" if colorful else "minisblack")
    if isinstance(made, Objects):
        columns = {str(title): values.to_numpy() for title, values in made.table.items()}
        write_csv(output_path(f"{name}.csv"), rows_of(columns))
