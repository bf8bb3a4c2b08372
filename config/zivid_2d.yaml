# 2D capture settings for the Zivid driver. Tune them in Zivid Studio for your own light, and give
# the exported file as zivid_settings:=FILE.
__version__:
  serializer: 1
  data: 3
Settings2D:
  Acquisitions:
    - Acquisition:
        Aperture: 2.83
        Brightness: 1.0
        ExposureTime: 20000
        Gain: 1.0
