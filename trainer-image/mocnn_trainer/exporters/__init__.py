"""Turns a trained network into the files that users deploy."""
