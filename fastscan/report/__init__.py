"""The HTML report of an enrichment: one page that needs no other file and no network."""

from fastscan.report.page import write_report

__all__ = ["write_report"]
