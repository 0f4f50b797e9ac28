"""The first layer: typed facts, compared by value. What it refuses, no model can pass."""
