"""The built-in augmenters."""
