"""What each user has said of themselves, across sessions."""
