"""Measures Groundwell on public data sets, through the same service that users call."""
