"""Scoring, explaining and exporting a trained policy."""
