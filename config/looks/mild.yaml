# Canonical, with a dozen table textures, other paint and other light.
scheme: mild
spread: 1
