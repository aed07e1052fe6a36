"""The names that passproof defines at the top of a script. These values stand in for the type checker."""

# The module and the function, the words of the command, onnxruntime's level, or the relay's socket.
TARGET: list[str] = []

# Only in repro.py: the failure's kind, the float contract, and the seconds after which the optimizer hangs.
KIND = "value"
EXACT = False
TIMEOUT = 10.0
