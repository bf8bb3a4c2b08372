# Scratched steel with strong glare, out of focus. A tray is a steel one.
room: {table: steel, table_colour: [0.42, 0.43, 0.45], glare: 0.9, blur_px: 0.8, cables: 3,
       tray: steel, tray_colour: [0.5, 0.5, 0.52]}
gain: [0.95, 1.05, 0.95]
noise: 0.015
