"""All the Python that runs in a worker. The program carries a copy, so it needs no files beside it."""
