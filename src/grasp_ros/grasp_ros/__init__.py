"""What every grasp node shares: parameters, topics and health reports."""
