# Thousands of textures, distractors, shadows and a real camera's faults.
scheme: heavy
spread: 1
