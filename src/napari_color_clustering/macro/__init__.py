"""Recorded steps, and the script that they become."""
