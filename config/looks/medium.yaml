# Mild, with 160 textures.
scheme: medium
spread: 1
