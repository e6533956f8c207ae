"""Text processing: language detection, sentence splitting and normalisation."""
