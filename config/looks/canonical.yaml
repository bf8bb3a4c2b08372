# Flat colours and one fixed light; the camera's pose and delay vary.
scheme: canonical
spread: 1
