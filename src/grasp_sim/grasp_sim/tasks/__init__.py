"""The tasks over a batch of worlds: actions in; observations, rewards and endings out."""
