# A Euro box, 400 × 300 × 147 mm outside, under a camera that looks almost straight down.
# UNCONFIRMED marks a value that no data sheet gives: check it on your own hardware.
format: 1

control_period_s: 0.1

arm:
  model: iiwa14                        # or iiwa7, ur5e, panda, or a folder: docs/robots.md
  speed_fraction: 0.2                  # the limit that grasp keeps, of the data-sheet speeds
  cabinet_speed_fraction: 0.2          # what the Sunrise application sets
  acceleration_rad_s2: 2.0             # UNCONFIRMED; training varies it widely
  joint_limits_deg: [170, 120, 170, 120, 170, 120, 110]   # where the cabinet stops, either way
  joint_margin_deg: 2.0                # targets stay this far inside those limits
  home_rad: [0.0, 0.531, 0.0, -1.262, 0.0, 1.349, 0.0]
  collision_force_n: 40.0              # UNCONFIRMED; the simulated arm halts above it
  homing_speed_share: 0.5              # of speed_fraction
  driver: sunrisedds                   # or ros2_control, for a joint trajectory controller
  namespace: ""                        # of the driver's topics; lbr_fri_ros2_stack uses /lbr
  dds_domain: 0                        # the driver's, whatever ROS_DOMAIN_ID says
  # The PC cannot feel contact. A real arm does not move until you have checked both of these.
  collision_stop_confirmed: false      # the cabinet's safety configuration stops on collision
  load_data_confirmed: false           # the cabinet has the gripper's mass and centre of mass
  guarded_automatic_confirmed: false   # fenced and in automatic mode; grasp finetune needs it

tool:
  flange_m: 0.151                      # wrist centre to flange face; UNCONFIRMED; standard: 0.126
  adapter_m: 0.0239                    # flange face to the gripper's base
  grip_point_m: 0.155                  # gripper's base to the point that actions move
  yaw_deg: 0.0                         # at 0 the fingers close along the flange's y

gripper:
  model: robotiq_2f85                  # or robotiq_2f140, franka_hand, or a folder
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
  min_m: [0.45, -0.25, -0.1]
  max_m: [0.75, 0.36, 0.4]
  floor_margin_m: 0.005                # between the table and the tips of the closed fingers
  slow_height_m: 0.15                  # fingertips below this height over the table descend slowly
  slow_speed_m_s: 0.04
  max_tilt_deg: 30.0

object:                                # the pick area is the tray's floor
  density_kg_m3: 800.0
  area_centre_m: [0.6, 0.0]
  area_size_m: [0.26, 0.36]
  area_yaw_deg: 0.0

tray:
  floor_m: 0.003                       # its thickness
  wall_height_m: 0.144
  wall_lean_m: 0.0                     # how much further out the rim is than the floor's edge
  wall_thickness_m: 0.02               # with the ribs
  divider_height_m: 0.0                # 0 for none
  drop_zone_m: [0.58, 0.33]            # where a trial drops what it has lifted
  count: 15                            # of the objects that fill it in simulation
  meshes: ""                           # a folder of your own objects

camera:                                # Zivid Two
  position_m: [0.7, 0.0, 1.2]
  rotation:                            # columns: the optical frame's right, down and forward
    - [0.0, 0.996546, -0.083045]
    - [1.0, 0.0, 0.0]
    - [0.0, -0.083045, -0.996546]
  error_m: 0.003                       # UNCONFIRMED; the margin that is kept from all that it measures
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
