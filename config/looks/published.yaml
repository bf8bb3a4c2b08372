# The published scene with its domain randomisation.
scheme: published
spread: 1
