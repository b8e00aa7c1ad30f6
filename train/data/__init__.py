"""Training data, read from folders and augmented."""
