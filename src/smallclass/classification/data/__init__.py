"""From tables to questions with labelled examples."""
