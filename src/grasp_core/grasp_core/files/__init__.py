"""Reading and writing users' files: settings, folders, images and recordings."""
