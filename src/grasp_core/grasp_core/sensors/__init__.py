"""From camera frames and joint readings to what a policy observes."""
