# A bright white table, close to overexposed. A tray is an off-white one.
room: {table: laminate, table_colour: [0.95, 0.95, 0.93], ambient: 0.6, lamp: 0.5, glare: 0.4, clutter: 4,
       tray: laminate, tray_colour: [0.85, 0.85, 0.82]}
gain: [1.1, 1.12, 1.2]
gamma: 0.85
noise: 0.008
