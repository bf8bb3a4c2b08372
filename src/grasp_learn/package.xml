<?xml version="1.0"?>
<package format="3">
  <name>grasp_learn</name>
  <version>0.1.0</version>
  <description>Training and evaluation of grasping policies</description>
  <maintainer email="maintainers@grasp.example">The grasp maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>grasp_core</exec_depend>
  <exec_depend>grasp_sim</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <exec_depend>python3-psutil</exec_depend>
  <exec_depend>python3-gymnasium-pip</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv-headless-pip</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-pydantic-pip</exec_depend>
  <exec_depend>python3-torch-pip</exec_depend>
  <exec_depend>python3-safetensors-pip</exec_depend>
  <exec_depend>python3-tensorboard-pip</exec_depend>
  <exec_depend>grasp_policy</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
