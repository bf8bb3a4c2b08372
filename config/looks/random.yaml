# What training sees: colours, textures, light, camera pose and delay are all random.
spread: 1
