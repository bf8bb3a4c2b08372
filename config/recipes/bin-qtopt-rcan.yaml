# QT-Opt on RCAN's stacked input. The run trains the generator first.
base: bin-qtopt
look: heavy
stacked: true
buffer: 45000
qtopt: {generator_share: 0.15}
rcan: {share: 1, buffer: 8000}
