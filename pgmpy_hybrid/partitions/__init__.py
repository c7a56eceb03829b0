"""Dask frames: read and encode each partition once, and keep it on the workers."""
