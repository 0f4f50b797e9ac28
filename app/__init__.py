"""The turn, the indexing job, the fronts, and the settings and wiring that join them."""
