"""The napari side: the only part that imports Qt, magicgui and napari."""
