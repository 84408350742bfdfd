"""A session as one HTML page, which needs no network and no scripts."""

from gatui.report.page import write_report

__all__ = ["write_report"]
