"""One question, from its evidence to its committed answer."""
