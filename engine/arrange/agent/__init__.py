"""Stage 4: the agent and its environment, shared by training and inference."""
