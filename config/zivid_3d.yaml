# 3D capture settings for the Zivid driver. Tune them in Zivid Studio for your own parts, and give
# the exported file as zivid_settings:=FILE. Keep colour, and all pixels.
# UNCONFIRMED: no camera has run them.
__version__:
  serializer: 1
  data: 22
Settings:
  Acquisitions:
    - Acquisition:                     # for light and shiny parts
        Aperture: 4.0
        Brightness: 1.0
        ExposureTime: 10000
        Gain: 1.0
    - Acquisition:                     # for dark ones
        Aperture: 2.83
        Brightness: 1.0
        ExposureTime: 40000
        Gain: 1.0
  Processing:
    Filters:                           # a hole is safer than a false point
      Outlier:
        Removal:
          Enabled: yes
          Threshold: 5
      Reflection:
        Removal:
          Enabled: yes
