"""Jobs that are built on training: augmentation, cross-lingual transfer and publishing."""
