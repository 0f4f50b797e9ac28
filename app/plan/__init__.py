"""Which skill and which tools a turn gets."""
