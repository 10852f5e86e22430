"""Sample images. They ship inside scikit-image, so they need no network."""

from skimage import data

from .files import LayerData


def stained_tissue() -> list[LayerData]:
    return [(data.immunohistochemistry(), {"name": "stained tissue"}, "image")]


def coffee() -> list[LayerData]:
    return [(data.coffee(), {"name": "coffee"}, "image")]
