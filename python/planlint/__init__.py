"""Check, repair and run the shell commands that a language model plans.

>>> import planlint
>>> planlint.check(["cd app", "make"]).commands
('(cd app && make)',)
"""

from ._checker import Checker, acheck, check
from ._process import CheckerError, CheckerTimeout, Options
from ._report import Call, Finding, Fix, Plan, Report, Risk, Severity, Step, Verdict
from ._run import Output, Result
from ._session import Session, arun, ask_on_terminal, run

__all__ = [
    "Call",
    "Checker",
    "CheckerError",
    "CheckerTimeout",
    "Finding",
    "Fix",
    "Options",
    "Output",
    "Plan",
    "Report",
    "Result",
    "Risk",
    "Session",
    "Severity",
    "Step",
    "Verdict",
    "acheck",
    "arun",
    "ask_on_terminal",
    "check",
    "run",
]
