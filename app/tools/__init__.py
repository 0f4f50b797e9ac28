"""The tools that a turn may call, and the broker that decides whether it does."""
