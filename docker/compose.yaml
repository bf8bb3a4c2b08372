# docker compose -f docker/compose.yaml run --rm SERVICE
services:
  sim:
    image: grasp-robot
    build: &robot {context: .., dockerfile: docker/robot.Dockerfile}
    network_mode: host   # the page and the private DDS domain stay on the host's loopback
    shm_size: 512m       # camera frames
    init: true

  real:
    profiles: [real]     # so that a plain `up` never reaches for the arm
    image: grasp-robot
    build: *robot
    network_mode: host
    ipc: host            # camera frames, from a Zivid driver outside the container
    init: true
    devices: ["${GRIPPER_PORT:-/dev/ttyUSB0}"]
    volumes: ["${CELL:-../config/cell.yaml}:/cell.yaml:ro", "../runs:/grasp/runs"]
    command: [ros2, launch, grasp_bringup, real.launch.py, "cell:=/cell.yaml"]

  train:
    profiles: [train]
    image: grasp-train
    build: {context: .., dockerfile: docker/train.Dockerfile}
    shm_size: 2g
    init: true
    gpus: all
    volumes: ["../runs:/data/runs"]
    command: [train, lift]
