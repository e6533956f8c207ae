"""The directory for downloads and converted encoders."""

import os
from pathlib import Path


def get_cache_directory() -> Path:
    cache_home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("SMALLCLASS_CACHE") or Path(cache_home) / "smallclass")
