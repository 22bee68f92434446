"""The way to a server or a cluster."""
