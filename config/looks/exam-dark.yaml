# A dark folded cloth, green-tinted, underexposed and unevenly lit by the projector. A tray is a cloth-lined one.
room: {table: cloth, table_colour: [0.24, 0.25, 0.3], ambient: 0.4, glare: 0.25, projector: 0.6, blur_px: 0.5, cables: 3,
       tray: cloth, tray_colour: [0.33, 0.33, 0.36]}
gain: [0.62, 0.85, 0.55]
gamma: 1.15
noise: 0.02
