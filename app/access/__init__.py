"""Who a caller is, and what of the stored turns they may read."""
