"""Inflection, part-of-speech tagging and word pairs."""
