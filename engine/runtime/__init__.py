"""What the stages run on: the networks' backends, the model files, the cores and the disk."""
