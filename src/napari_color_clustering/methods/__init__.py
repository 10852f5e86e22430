"""The clusterers, one to a module, and their registry."""

from ..method import Method
from .hard_cmeans import kmeans
from .preclustering import precluster

METHODS: dict[str, Method] = {
    method.name: method
    for method in (
        kmeans.method,
        precluster.method,
    )
}
