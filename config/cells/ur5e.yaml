# A Universal Robots UR5e with a Robotiq 2F-85. docs/cell.md explains each key.
# Positions are in the frame base_link, which is the teach pendant's base turned half round z.
# UNCONFIRMED marks a value that no data sheet gives: check it on your own hardware.
format: 1

control_period_s: 0.1

arm:
  model: ur5e
  speed_fraction: 0.2                  # the limit that grasp keeps, of the data-sheet speeds
  cabinet_speed_fraction: 0.2          # what the simulated controller allows
  acceleration_rad_s2: 2.0             # UNCONFIRMED; training varies it widely
  # The elbow stays up, and the gripper's cable is wound half a turn at most.
  joint_limits_deg: [180, [-180, 0], [5, 160], [-270, 90], [-160, -20], 180]
  joint_margin_deg: 2.0                # targets stay this far inside the joints' limits
  home_rad: [-0.245, -1.301, 1.914, -2.184, -1.571, -0.245]
  collision_force_n: 40.0              # UNCONFIRMED; the simulated arm halts above it
  contact_force_n: 10.0                # a change in the measured force that counts as contact
  homing_speed_share: 0.5              # of speed_fraction
  driver: ros2_control
  stack: ur                            # Universal Robots' ur_robot_driver
  controller: scaled_joint_trajectory_controller   # joint_trajectory_controller from its 6.0
  state_topic: joint_states
  namespace: ""                        # of the driver's topics
  dds_domain: 0                        # the driver's, whatever ROS_DOMAIN_ID says
  # grasp is no collision stop. A real arm does not move until you have checked both of these.
  collision_stop_confirmed: false      # its safety configuration stops on collision
  load_data_confirmed: false           # the arm has the gripper's mass and centre of mass
  guarded_automatic_confirmed: false   # fenced and in automatic mode; grasp finetune needs it

tool:
  adapter_m: 0.0139                    # flange face to the gripper's base; UNCONFIRMED
  grip_point_m: 0.155                  # gripper's base to the point that actions move
  yaw_deg: 90.0                        # at 0 the fingers close along tool0's y

gripper:
  model: robotiq_2f85
  port: /dev/ttyUSB0
  baud: 115200
  slave_id: 9
  speed_m_s: 0.12
  activation_s: 2.0                    # UNCONFIRMED

table:
  height_m: 0.0
  min_m: [-0.3, -0.5]
  max_m: [1.7, 0.5]

workspace:                             # the box that the grip point stays in
  min_m: [0.35, -0.3, -0.1]
  max_m: [0.7, 0.3, 0.3]
  floor_margin_m: 0.005                # between the table and the tips of the closed fingers
  slow_height_m: 0.06                  # fingertips below this height over the table descend slowly
  slow_speed_m_s: 0.04
  max_tilt_deg: 30.0

object:                                # a cube, somewhere in the pick area, at any yaw
  size_m: 0.04
  colour: [1.0, 0.0, 0.0]
  density_kg_m3: 375.0
  area_centre_m: [0.55, 0.0]
  area_size_m: [0.1, 0.3]
  area_yaw_deg: 0.0

camera:                                # Zivid Two
  position_m: [1.322578, -0.019350, 0.849809]
  rotation:                            # columns: the optical frame's right, down and forward
    - [0.007445, 0.588405, -0.808532]
    - [0.999970, -0.002809, 0.007163]
    - [0.001943, -0.808561, -0.588409]
  width: 1944
  height: 1200
  fx: 1781.448                         # of one M70 unit; take yours from /color/camera_info
  fy: 1781.530
  cx: 990.493
  cy: 585.818
  distortion: [0.0, 0.0, 0.0, 0.0, 0.0]   # UNCONFIRMED; its d
  colour_space: srgb                   # or linear_rgb
  capture_2d_s: 0.08                   # UNCONFIRMED
  capture_3d_s: 0.5                    # UNCONFIRMED
  depth_kind: structured_light         # or stereo: whose faults the examiner gives its depth
  serial_number: ""                    # empty takes the first camera found
  stream_topic: ""                     # a sensor_msgs/Image topic to use in place of the Zivid
