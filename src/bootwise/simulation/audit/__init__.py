"""The audit: which methods hold their level on a problem like the user's own?"""

from bootwise.simulation.audit.findings import Audit
from bootwise.simulation.audit.run import audit

__all__ = ["Audit", "audit"]
