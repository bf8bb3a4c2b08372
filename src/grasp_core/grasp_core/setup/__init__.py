"""What `grasp setup` measures and proposes. See docs/setup.md."""
