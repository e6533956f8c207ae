"""What a project produces: gradebooks, a summary and a model."""
