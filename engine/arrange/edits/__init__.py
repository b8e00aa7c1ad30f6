"""The edits of a saved layout. They run no network."""
