"""Each module defines `optimize(program, off, *target)`, and `steps(*target)` for what may be in `off`."""
