"""The audit: which methods hold their level on a problem like the user's own?"""

from bootwise.studies.audit.findings import Audit
from bootwise.studies.audit.run import audit

__all__ = ["Audit", "audit"]
