# The published scene, the same in every episode.
scheme: published
spread: 0
