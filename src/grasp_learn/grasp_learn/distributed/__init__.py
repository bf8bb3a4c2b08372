"""Training on several processes or machines, with Ray."""
