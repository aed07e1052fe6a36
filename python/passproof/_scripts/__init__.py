"""The parts of the program's own Python scripts that this package shares."""
