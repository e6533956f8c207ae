"""Loaded models, executors and metrics."""
