# What the seven published agents share. On its own it trains the same agent as thesis-cal.
method: ppo
rules: {name: published}
look: published-fixed
crop: published
network: {kind: published}
observe: {orientation: false, closing: false, holding: false}
action: {axes: 4, move_m: 0.05, turn_rad: 0.5, response: osc, grip_steps: 4, step_mode: settle}
samples: 28000000
worlds: 64
batch: 512
learning_rate: 0.0001
discount: 0.99
ppo: {steps: 2048, epochs: 10, gae_lambda: 0.95, clip: 0.2, entropy: 0, value: 0.5, gradient: 0.5}
check: {every: 262144, episodes: 20}
on_warp: {worlds: 512, ppo: {steps: 256}}
