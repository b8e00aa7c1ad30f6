"""Stage 3: the starting layout."""
