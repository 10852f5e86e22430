"""The stated limits, and the check that an array will fit."""

MAX_CLASSES = 4096
MAX_CHANNELS = 64
# 500,000 × 500,000. Past this, dask's graph of the tiles takes gigabytes.
MAX_CHUNKED_PIXELS = 250 * 10**9


def require_memory(size: int, what: str, cure: str) -> None:
    """Refuse, before any work, to make something of `size` bytes that would not fit in memory."""
    if size < 1 << 26:
        return
    import psutil

    free = psutil.virtual_memory().available
    if size > free:
        raise MemoryError(
            f"{what} would take {size / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. {cure}"
        )
