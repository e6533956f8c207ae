"""The only package that uses private parts of BentoML and uvicorn."""
