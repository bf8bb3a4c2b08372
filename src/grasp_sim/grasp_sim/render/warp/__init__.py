"""The rasteriser as Warp kernels."""
