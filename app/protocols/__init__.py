"""Groundwell in the protocols that other programs already speak."""
