"""Segment images by color. Importing this package loads neither napari, Qt nor numba."""

from .core.blocks import threads
from .core.progress import Cancelled, progress
from .image_data import ImageData
from .io.models import load_model
from .method import ClusteringWarning
from .methods.hard_cmeans import kmeans
from .methods.preclustering import precluster
from .model import Model
from .result import Result

__all__ = [
    "Cancelled",
    "ClusteringWarning",
    "ImageData",
    "Model",
    "Result",
    "kmeans",
    "load_model",
    "precluster",
    "progress",
    "threads",
]
