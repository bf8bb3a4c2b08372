"""The simulated camera, a compiled rasteriser, and videos made with it."""
