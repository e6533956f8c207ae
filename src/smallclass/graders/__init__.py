"""Second graders: the plugin interface and the built-in `llm` and `column` graders."""
