"""Helpers for frameworks, costs and tests."""
