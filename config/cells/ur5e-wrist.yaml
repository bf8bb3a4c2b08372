# A UR5e with a Robotiq 2F-85 and a RealSense D435 on its wrist, over a Euro box.
# docs/wrist-camera.md explains the camera's keys, and docs/cell.md the others.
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
  home_rad: [-0.315, -1.76, 1.636, -1.447, -1.571, -0.315]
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
  speed_m_s: 0.04                      # slow fingers wedge and lose fewer objects
  activation_s: 2.0                    # UNCONFIRMED

table:
  height_m: 0.0
  min_m: [-0.3, -0.5]
  max_m: [1.7, 0.5]

workspace:                             # the box that the grip point stays in
  min_m: [0.3, -0.25, -0.1]
  max_m: [0.68, 0.4, 0.45]
  floor_margin_m: 0.005                # between the table and the tips of the closed fingers
  slow_height_m: 0.15                  # fingertips below this height over the table descend slowly
  slow_speed_m_s: 0.04
  max_tilt_deg: 30.0

object:                                # the pick area is the tray's floor
  density_kg_m3: 800.0
  area_centre_m: [0.5, 0.0]
  area_size_m: [0.26, 0.36]
  area_yaw_deg: 0.0

tray:
  floor_m: 0.003                       # its thickness
  wall_height_m: 0.144
  wall_lean_m: 0.0                     # how much further out the rim is than the floor's edge
  wall_thickness_m: 0.02               # with the ribs
  divider_height_m: 0.0                # 0 for none
  drop_zone_m: [0.45, 0.33]            # where a trial drops what it has lifted
  count: 15                            # of the objects that fill it in simulation
  meshes: ""                           # a folder of your own objects

camera:                                # RealSense D435: its colour lens, with the depth aligned to it
  mount: wrist
  position_m: [-0.0325, -0.07, 0.02]   # in tool0; UNCONFIRMED: calibrate it
  rotation:                            # columns: the optical frame's right, down and forward
    - [1.0, 0.0, 0.0]
    - [0.0, 1.0, 0.0]
    - [0.0, 0.0, 1.0]
  body_min_m: [-0.0125, -0.0125, -0.021]   # in the optical frame; UNCONFIRMED: with a bracket
  body_max_m: [0.0775, 0.04, 0.0043]       # below the camera, and no plug
  least_range_m: 0.28                  # at 1280 × 720
  error_m: 0.003                       # UNCONFIRMED; the margin that is kept from all that it measures
  width: 1280
  height: 720
  fx: 915.0                            # typical; take yours from camera_info
  fy: 915.0
  cx: 640.0
  cy: 360.0
  distortion: [0.0, 0.0, 0.0, 0.0, 0.0]
  colour_space: srgb
  capture_2d_s: 0.08                   # UNCONFIRMED
  capture_3d_s: 1.2                    # UNCONFIRMED; a stream's depth may be this late
  depth_kind: stereo                   # whose faults the examiner gives its depth
  serial_number: ""
  stream_topic: /camera/camera/color/image_raw
  depth_topic: /camera/camera/aligned_depth_to_color/image_raw
