"""A classification model's report: metrics, verdicts, the HTML page and the terminal table."""
