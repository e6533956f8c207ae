"""Generate synthetic training rows from labelled ones."""
