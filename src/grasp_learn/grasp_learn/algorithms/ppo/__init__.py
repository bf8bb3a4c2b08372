"""Method `ppo`: proximal policy optimisation, from Stable-Baselines3."""
