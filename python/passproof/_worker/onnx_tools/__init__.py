"""Each module defines `optimize(model, *target)`, and imports nothing of ours: repro.py quotes it whole."""
