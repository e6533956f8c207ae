from augmentation.endpoints import isolated_cache, llama, mock_endpoint  # noqa: F401
from augmentation.fixtures import context, examples  # noqa: F401
