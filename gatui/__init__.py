"""Supervise long, expensive optimization runs."""
