# A wooden bench under warm lamps, with hard shadows. A tray is a blue plastic one.
room: {table: wood, table_colour: [0.68, 0.48, 0.28], ambient: 0.35, lamp: 0.7, glare: 0.25, clutter: 7, cables: 3,
       tray: laminate, tray_colour: [0.15, 0.3, 0.65]}
gain: [1.15, 1.0, 0.75]
noise: 0.012
