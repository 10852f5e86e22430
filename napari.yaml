name: napari-color-clustering
