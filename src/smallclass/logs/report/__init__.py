"""The report on a score model."""
