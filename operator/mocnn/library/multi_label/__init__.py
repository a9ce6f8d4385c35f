"""Scores and compares models that give an image any number of classes."""
