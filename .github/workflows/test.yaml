name: test

on:
  push: {branches: [main]}
  pull_request:

permissions:
  contents: read

env:
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

jobs:
  ros-wheels:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - run: .ci/run
      - run: ./dev test -m slow

  wheel:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      matrix:
        python: ["3.11", "3.12"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install .
      - name: Use it away from the checkout
        working-directory: ${{ runner.temp }}
        run: |
          grasp train lift-quick --set samples=4096 --out run
          grasp eval run --episodes 4
          grasp eval bin --episodes 4

  jazzy:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container:
      image: ros:jazzy
      options: --shm-size 512m
    defaults:
      run: {shell: bash}
    steps:
      - uses: actions/checkout@v4
      - name: Set up beside the system's ros2, colcon and pytest plugins
        run: |
          source /opt/ros/jazzy/setup.bash
          ./dev run pytest src/grasp_cli/test/test_dev.py
      - name: Launch the emulated cell and lift the cube
        run: |
          source /opt/ros/jazzy/setup.bash
          # ros2 launch runs until it is stopped, and its exit status says nothing.
          ./dev run timeout --signal=INT --kill-after=20 150 ros2 launch grasp_bringup sim_only.launch.py 2>&1 | tee launch.log || true
          grep "lifted; a second grip confirms it" launch.log
