# The cell as its file states it, on a light grey table.
spread: 0
