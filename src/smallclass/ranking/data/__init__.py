"""Sentence sources, filters and candidate sets."""
