"""The Python that travels inside the program. harness/process/scripts.h says how it is put together.

An adapter defines `optimize(model)`, which a finding's repro.py quotes. Below the line `# For the worker`, it
defines `version()`, `switches()` with the most specific first, and `optimize_without(model, off)`.
"""
