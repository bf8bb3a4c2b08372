# Taped and printed cardboard, crowded with clutter. A tray is a cardboard one.
room: {table: cardboard, table_colour: [0.62, 0.5, 0.36], wall_colour: [0.5, 0.55, 0.6], clutter: 12, cables: 4,
       tray: cardboard, tray_colour: [0.66, 0.52, 0.35]}
gamma: 1.1
noise: 0.012
