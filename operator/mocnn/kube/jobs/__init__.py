"""Runs attempts as Kubernetes Jobs."""
