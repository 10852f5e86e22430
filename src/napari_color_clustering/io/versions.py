"""Refusing files of our own formats that are foreign, newer or damaged."""

from collections.abc import Iterator
from contextlib import contextmanager
from tokenize import TokenError
from typing import Any


def check_version(content: Any, kind: str, newest: int, origin: str) -> None:
    """`kind` is the product's name and a noun, as the entry "file" gives them."""
    product, noun = kind.split()
    if not isinstance(content, dict) or content.get("file") != kind:
        raise ValueError(f"{origin} is not a {noun} file of {product}.")
    version = content.get("version")
    if isinstance(version, int) and version > newest:
        raise ValueError(
            f"{origin} has format version {version}, and this release reads up to {newest}. "
            f"Upgrade {product}."
        )
    with refusing_damage(origin):
        require(version in range(1, newest + 1), f"its version is {version!r}")


@contextmanager
def refusing_damage(origin: str) -> Iterator[None]:
    """Turn whatever unexpected content causes inside the block into one clear error."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{origin} is damaged: {error} is missing.") from error
    # NumPy parses the header of an array as Python, hence the last two.
    except (AttributeError, OverflowError, TypeError, ValueError, SyntaxError, TokenError) as error:
        raise ValueError(f"{origin} is damaged: {str(error).rstrip('.')}.") from error


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)
