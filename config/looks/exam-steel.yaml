# Scratched steel with strong glare, out of focus.
room: {table: steel, table_colour: [0.42, 0.43, 0.45], glare: 0.9, blur_px: 0.8, cables: 3}
gain: [0.95, 1.05, 0.95]
noise: 0.015
