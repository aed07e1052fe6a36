"""Holds passproof's definitions to the real runtimes, on cases drawn from the runtimes' own schemas."""
