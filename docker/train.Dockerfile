# Training, scoring and sweeps, with no ROS. Build from the repository's root.
FROM nvidia/cuda:13.0.1-base-ubuntu24.04

# PyBullet has no wheel for this Python, so it is compiled.
# hadolint ignore=DL3008
RUN apt-get update \
 && apt-get install -y --no-install-recommends g++ libosmesa6 python3-dev python3-venv \
 && rm -rf /var/lib/apt/lists/*

COPY . /src
# hadolint ignore=DL3013
RUN python3 -m venv /opt/grasp \
 && /opt/grasp/bin/pip install --no-cache-dir --constraint /src/requirements/python.lock \
      "/src[examiner,meshes,onnx,ray,sb3,warp]"

# compose runs this as the host's user, who has no account here.
ENV PATH=/opt/grasp/bin:$PATH NUMBA_CACHE_DIR=/tmp/numba HOME=/tmp USER=grasp
WORKDIR /data
ENTRYPOINT ["grasp"]
CMD ["--help"]
