# RCAN's generator, and behind it a policy that is trained on canonical images only.
method: rcan
look: heavy
samples: 160000
replay: 2
empty_share: 0.04
restyle_rate: 0.1
