"""Load a model and predict labels."""
