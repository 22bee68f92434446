"""Streams of views, and their contents."""
