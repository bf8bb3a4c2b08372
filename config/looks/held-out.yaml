# For choosing between methods without the examiner: photos that no shipped recipe trains on.
scheme: heavy
spread: 1
table_texture: package:robosuite/models/assets/textures
tray_texture: package:robosuite/models/assets/textures
