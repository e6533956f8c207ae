"""From event and score tables to attempts."""
