"""Method `sac`: soft actor-critic, from Stable-Baselines3."""
