"""Trains the networks in PyTorch, in this order: subject, quality, aesthetic, policy."""
