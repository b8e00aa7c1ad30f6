"""Stage 5: the collage at full size, and its files."""
