"""From a dataset to a saved model: cross-validation, learners and sharding."""
