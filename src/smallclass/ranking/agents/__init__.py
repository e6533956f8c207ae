"""Inference for the learner-like agents, and their training instances."""
