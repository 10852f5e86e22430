"""Segment images by color. Importing this package loads neither napari, Qt nor numba."""

from .batch.extras import output_path
from .batch.runner import BatchReport, run_batch
from .core.blocks import threads
from .core.progress import Cancelled, progress
from .image_data import ImageData
from .io.exports import export_image, export_labels, export_palette, export_png, export_table
from .io.images import napari_misreads, read_image
from .io.models import load_model
from .io.palettes import Palette, read_palette
from .io.results import load_placement, load_result, save_result
from .launch import run_macro
from .macro.handwork import load_mask, replay_strokes
from .macro.views import default_pixel_size, pick_channels, with_pixel_size
from .many import fit
from .method import ClusteringWarning
from .methods.fuzzy_balls import ball_memberships, fuzzy_color
from .methods.fuzzy_means import fuzzy_cmeans
from .methods.gaussian_mrf import gmm_mrf
from .methods.given_palette import palette_model
from .methods.hard_cmeans import kmeans
from .methods.hsl_means import hsl_cmeans
from .methods.peaks import density_peaks
from .methods.preclustering import precluster
from .model import Model
from .objects import Objects
from .result import Result

__all__ = [
    "BatchReport",
    "Cancelled",
    "ClusteringWarning",
    "ImageData",
    "Model",
    "Objects",
    "Palette",
    "Result",
    "ball_memberships",
    "default_pixel_size",
    "density_peaks",
    "export_image",
    "export_labels",
    "export_palette",
    "export_png",
    "export_table",
    "fit",
    "fuzzy_cmeans",
    "fuzzy_color",
    "gmm_mrf",
    "hsl_cmeans",
    "kmeans",
    "load_mask",
    "load_model",
    "load_placement",
    "load_result",
    "napari_misreads",
    "output_path",
    "palette_model",
    "pick_channels",
    "precluster",
    "progress",
    "read_image",
    "read_palette",
    "replay_strokes",
    "run_batch",
    "run_macro",
    "save_result",
    "threads",
    "with_pixel_size",
]
