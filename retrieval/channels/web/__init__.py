"""The web: search engines, and pages fetched through one guarded client."""
