"""The cases that hold this dialect's definitions to its runtime: see python/tools/definitions."""

EXTENSION = ".pt2"
SUBJECTS = {"aten": "aten_calls", "programs": "aten_programs"}
