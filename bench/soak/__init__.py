"""Portico under lasting overload, with bad requests, disconnects and version swaps."""
