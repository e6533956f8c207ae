"""The project: one SQLite file with the answers and every decision."""
