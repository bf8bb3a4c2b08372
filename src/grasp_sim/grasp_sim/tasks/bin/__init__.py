"""The bin task: loose objects in a tray."""
