"""The clusterers, one to a module, and their registry."""

from ..method import Method
from .fuzzy_balls import fuzzy_color
from .fuzzy_means import fuzzy_cmeans
from .gaussian_mrf import gmm_mrf
from .hard_cmeans import kmeans
from .hsl_means import hsl_cmeans
from .peaks import density_peaks
from .preclustering import precluster

METHODS: dict[str, Method] = {
    method.name: method
    for method in (
        kmeans.method,
        precluster.method,
        fuzzy_cmeans.method,
        hsl_cmeans.method,
        fuzzy_color.method,
        density_peaks.method,
        gmm_mrf.method,
    )
}
