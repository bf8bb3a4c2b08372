"""Fine-tuning a policy on the attempts of a real or emulated cell."""
