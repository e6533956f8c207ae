"""Select the answers that people should mark."""
