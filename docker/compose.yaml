# docker compose -f docker/compose.yaml run --rm SERVICE; docs/install.md has the whole commands.

# Shared memory between two users carries no data, so every service runs as the host's user.
x-user: &user "${HOST_USER:-1000:1000}"

x-robot: &robot
  image: grasp-robot
  build: {context: .., dockerfile: docker/robot.Dockerfile}
  user: *user
  init: true
  network_mode: host   # the graph and the page stay on the host's loopback
  ipc: host            # camera frames, to and from programs outside the container

services:
  sim: *robot

  real:
    <<: *robot
    profiles: [real]   # so that a plain `up` never reaches for the arm
    environment: [ROS_DOMAIN_ID, FASTRTPS_DEFAULT_PROFILES_FILE]
    # The cell file names the gripper's port, which may be a link or be plugged in again.
    # So the container sees all of /dev, and may open its USB serial ports.
    group_add: [dialout]
    device_cgroup_rules: ["c 188:* rw", "c 166:* rw"]   # ttyUSB, ttyACM
    volumes:
      - /dev:/dev
      - {type: bind, source: "${CELL:-../config/cell.yaml}", target: /cell.yaml, read_only: true}
      - {type: bind, source: ../runs, target: /grasp/runs}
    command: [ros2, launch, grasp_bringup, real.launch.py, "cell:=/cell.yaml"]

  train:
    profiles: [train]
    image: grasp-train
    build: {context: .., dockerfile: docker/train.Dockerfile}
    user: *user
    shm_size: 2g
    init: true
    gpus: all
    volumes:
      - {type: bind, source: ../runs, target: /data/runs}
    command: [train, lift]
