"""Features, heads, input checks and calibration, and how they are serialized."""
