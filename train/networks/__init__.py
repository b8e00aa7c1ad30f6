"""The four networks. Each `forward` is the graph that gets exported."""
