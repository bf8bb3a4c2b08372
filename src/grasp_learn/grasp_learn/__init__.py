"""Training and evaluation of grasping policies."""
