"""From a policy's action to a joint target that keeps every limit."""
