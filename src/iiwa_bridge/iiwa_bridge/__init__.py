"""Talks to the Sunrise cabinet and checks every command."""
