"""Batches and writers."""
