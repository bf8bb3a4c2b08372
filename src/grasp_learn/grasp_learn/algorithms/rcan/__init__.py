"""Method `rcan`: randomised-to-canonical adaptation (James et al., 2019)."""
