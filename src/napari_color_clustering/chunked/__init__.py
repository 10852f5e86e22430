"""Images that are read a tile at a time, on dask. A tile is treated as an image in memory."""
