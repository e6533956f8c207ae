"""The generator client, PII redaction and the local generator."""
