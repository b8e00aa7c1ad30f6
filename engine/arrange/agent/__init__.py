"""The agent that places free cards, and its environment. Training and inference share all of it."""
