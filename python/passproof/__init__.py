"""Proves that a graph pass keeps a model's meaning, or shows a small counterexample.

Each function runs the passproof program that this package carries. docs/python.md is the manual.
"""

from ._checking import CheckFailed, CheckResult, Decline, Finding, check
from ._defining import define
from ._program import Error
from ._proving import Compilation, Step, proving
from ._suite import suite
from ._verifying import Hazard, VerifyResult, verify

__all__ = [
    "CheckFailed",
    "CheckResult",
    "Compilation",
    "Decline",
    "Error",
    "Finding",
    "Hazard",
    "Step",
    "VerifyResult",
    "check",
    "define",
    "proving",
    "suite",
    "verify",
]
