"""A session as one HTML page, which needs no network and no scripts, and as SVG files."""

from gatui.report.output import files_in_words, write_report

__all__ = ["files_in_words", "write_report"]
