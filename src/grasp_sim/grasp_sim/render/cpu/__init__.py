"""The rasteriser, compiled by Numba."""
