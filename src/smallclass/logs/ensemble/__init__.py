"""The default method: a weighted ensemble on features of an attempt."""
