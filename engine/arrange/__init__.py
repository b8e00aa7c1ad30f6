"""Stage 3: where each photo goes, and how it is cropped."""
