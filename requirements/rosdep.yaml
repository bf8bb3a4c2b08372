# rosdep keys that rosdistro lacks, or that it gives to an Ubuntu package which is too old.
# docs/install.md says how to add this file as a source.
python3-charset-normalizer-pip:
  '*':
    pip: {packages: [charset-normalizer]}
python3-cyclonedds-pip:
  '*':
    pip: {packages: [cyclonedds]}
python3-fast-simplification-pip:
  '*':
    pip: {packages: [fast-simplification]}
python3-imageio-ffmpeg-pip:
  '*':
    pip: {packages: [imageio-ffmpeg]}
python3-loky-pip:
  '*':
    pip: {packages: [loky]}
python3-numba-pip:
  '*':
    pip: {packages: [numba]}
python3-opencv-headless-pip:
  '*':
    pip: {packages: [opencv-python-headless]}
python3-pydantic-pip:
  '*':
    pip: {packages: [pydantic]}
python3-safetensors-pip:
  '*':
    pip: {packages: [safetensors]}
python3-torch-pip:
  '*':
    pip: {packages: [torch]}
python3-viser-pip:
  '*':
    pip: {packages: [viser]}
python3-websockets-pip:
  '*':
    pip: {packages: [websockets]}
