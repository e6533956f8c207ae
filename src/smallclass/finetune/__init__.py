"""All code that imports torch. Import these modules inside `require_extra("torch", ...)`.

`options` is the exception: it does not import torch.
"""
