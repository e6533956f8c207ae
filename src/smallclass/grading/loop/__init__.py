"""Decide what a person marks next, and which marks the model may give."""
