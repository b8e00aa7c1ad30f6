"""Stage 1: from whatever the caller has to upright sRGB pixels, no larger than needed."""
