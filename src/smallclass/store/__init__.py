"""A saved model: manifest, tensors and encoders, in a directory, in S3 or under a BentoML tag."""

from smallclass.store.cache import get_cache_directory
from smallclass.store.location import (
    ModelListing,
    contains_model,
    copy_model,
    list_models,
    locate_model,
    save_to_bentoml_store,
)
from smallclass.store.manifest import FORMAT_VERSION, Manifest
from smallclass.store.read import ModelArtifact, open_model
from smallclass.store.write import check_destination, compute_encoder_key, lock_model, save_model

__all__ = [
    "FORMAT_VERSION",
    "Manifest",
    "ModelArtifact",
    "ModelListing",
    "check_destination",
    "compute_encoder_key",
    "contains_model",
    "copy_model",
    "get_cache_directory",
    "list_models",
    "locate_model",
    "lock_model",
    "open_model",
    "save_model",
    "save_to_bentoml_store",
]
