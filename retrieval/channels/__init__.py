"""The four kinds of evidence. No channel knows of another."""
