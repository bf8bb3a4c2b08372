# rosdep keys that rosdistro lacks. docs/install.md says how to add this file as a source.
python3-charset-normalizer-pip:
  '*':
    pip: {packages: [charset-normalizer]}
python3-cyclonedds-pip:
  '*':
    pip: {packages: [cyclonedds]}
python3-imageio-ffmpeg-pip:
  '*':
    pip: {packages: [imageio-ffmpeg]}
python3-loky-pip:
  '*':
    pip: {packages: [loky]}
python3-safetensors-pip:
  '*':
    pip: {packages: [safetensors]}
python3-viser-pip:
  '*':
    pip: {packages: [viser]}
