# thesis-cal with domain randomisation.
base: thesis-cal
look: published
samples: 42000000
ppo: {steps: 3072}
check: {every: 393216}
on_warp: {worlds: 768, ppo: {steps: 256}}
