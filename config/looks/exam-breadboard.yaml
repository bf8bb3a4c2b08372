# An optical table's grid of holes, in cold light. A tray is a black one.
room: {table: breadboard, table_colour: [0.62, 0.64, 0.66], glare: 0.6, projector: 0.35, blur_px: 0.3, clutter: 6,
       tray: laminate, tray_colour: [0.14, 0.14, 0.15]}
gain: [0.85, 1.0, 1.2]
noise: 0.012
