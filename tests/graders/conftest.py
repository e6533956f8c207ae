from augmentation.endpoints import isolated_cache, llama, mock_endpoint  # noqa: F401
