# For a camera without depth.
base: bin-maps
sensor: rgb
network: {without_depth: false}
