"""Turning results into text, tables and pages."""
