"""Load a transformers model with its tokenizer."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import transformers

from smallclass.errors import SmallclassError


def load_model(auto_class: str, source: str | Path, layers: int | None = None) -> tuple[Any, Any]:
    """Load the first `layers` layers of `source`, a hub name or a directory.

    No pickle is read, and no code from the model's repository is run.
    """
    transformers.logging.set_verbosity_error()
    overrides = {"num_hidden_layers": layers} if layers else {}
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        model = getattr(transformers, auto_class).from_pretrained(
            source, use_safetensors=True, trust_remote_code=False, **overrides
        )
    except (OSError, ValueError, TypeError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise SmallclassError(
            f"{str(source)!r} cannot be loaded as an {auto_class}: {cause}. "
            "Check the name, or give a local directory with model.safetensors."
        ) from None
    return model.eval(), tokenizer


load_shared_model = lru_cache(maxsize=4)(load_model)
