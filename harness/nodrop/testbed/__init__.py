"""Brings a topology up, runs trials on it, and judges them."""
