# What the shipped `lift` trains on: `heavy`, with some tables in the cube's own colour.
scheme: heavy
spread: 1
camouflage: 0.15
