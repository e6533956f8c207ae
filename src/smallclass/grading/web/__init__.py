"""The marking page, served on loopback."""
