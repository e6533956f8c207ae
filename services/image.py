"""The container image of every service: smallclass is installed from the bento's own copy."""

from bentoml.images import Image


def create_base_image() -> Image:
    """A new one each time, since an image's methods change it in place."""
    # With a distro, BentoML would install a compiler and git. Every dependency has a wheel.
    base = Image(
        base_image="docker.io/library/python:3.14-slim",
        distro="",
        python_version="3.14",
        lock_python_packages=False,
    )
    base.build_include("src", "plugins", "pyproject.toml", "README.md", "LICENSE")
    return base.python_packages("smallclass[parquet,review,s3] @ file:.")


image = create_base_image()
