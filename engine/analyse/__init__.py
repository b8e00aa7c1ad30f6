"""Stage 2: what is in each photo, what must not be cut, and which photos to use."""
