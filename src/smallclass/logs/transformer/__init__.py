"""The transformer method: a fine-tuned encoder on the event sequence."""
