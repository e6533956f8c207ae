"""Read a class's answers, and merge equal ones."""
