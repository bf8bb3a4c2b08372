"""The logic of the `sim_twin` node, free of ROS, so that it also runs on simulated time."""
