"""Choosing power limits and batch sizes that save energy."""
