# The robot's PC: the whole workspace on ROS 2 Jazzy. Build from the repository's root.
FROM ros:jazzy
SHELL ["/bin/bash", "-o", "pipefail", "-c"]

# hadolint ignore=DL3008
RUN apt-get update \
 && apt-get install -y --no-install-recommends \
      cmake g++ libosmesa6 make python3-dev python3-venv ros-jazzy-control-msgs \
      ros-jazzy-robot-state-publisher \
 && rm -rf /var/lib/apt/lists/*

WORKDIR /grasp
COPY . .
# A policy acts on the CPU, so torch comes without CUDA.
RUN source /opt/ros/jazzy/setup.bash \
 && PIP_NO_CACHE_DIR=1 PIP_EXTRA_INDEX_URL=https://download.pytorch.org/whl/cpu ./dev run true \
 && chmod -R a+rX . && chmod -R a+w .venv/workspace/numba

# compose runs this as the host's user, who has no account here.
ENV HOME=/tmp USER=grasp
# ros2 launch stops its nodes in order only on SIGINT.
STOPSIGNAL SIGINT
ENTRYPOINT ["/ros_entrypoint.sh", "/grasp/dev", "run"]
CMD ["ros2", "launch", "grasp_bringup", "sim_only.launch.py"]
