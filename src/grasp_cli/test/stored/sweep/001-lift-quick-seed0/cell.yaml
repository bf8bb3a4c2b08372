format: 1
control_period_s: 0.1
arm:
  speed_fraction: 0.2
  cabinet_speed_fraction: 0.2
  acceleration_rad_s2: 2.0
  joint_limits_deg:
  - 170.0
  - 120.0
  - 170.0
  - 120.0
  - 170.0
  - 120.0
  - 110.0
  joint_margin_deg: 2.0
  home_rad:
  - 0.0
  - 0.88
  - 0.0
  - -1.3
  - 0.0
  - 0.9
  - 0.0
  collision_force_n: 40.0
  homing_speed_share: 0.5
  driver: sunrisedds
  namespace: ''
  dds_domain: 0
  collision_stop_confirmed: false
  load_data_confirmed: false
  guarded_automatic_confirmed: false
tool:
  flange_m: 0.151
  adapter_m: 0.0239
  grip_point_m: 0.155
  yaw_deg: 0.0
gripper:
  port: /dev/ttyUSB0
  baud: 115200
  slave_id: 9
  speed_m_s: 0.12
  activation_s: 2.0
table:
  min_m:
  - -0.3
  - -0.5
  max_m:
  - 1.7
  - 0.5
  height_m: 0.0
workspace:
  min_m:
  - 0.45
  - -0.3
  - -0.1
  max_m:
  - 0.8
  - 0.3
  - 0.3
  floor_margin_m: 0.005
  slow_height_m: 0.06
  slow_speed_m_s: 0.04
  max_tilt_deg: 30.0
object:
  size_m: 0.04
  colour:
  - 1.0
  - 0.0
  - 0.0
  density_kg_m3: 375.0
  area_centre_m:
  - 0.65
  - 0.0
  area_size_m:
  - 0.1
  - 0.3
  area_yaw_deg: 0.0
tray:
camera:
  position_m:
  - 1.422578
  - -0.01935
  - 0.849809
  rotation:
  - - 0.007445
    - 0.588405
    - -0.808532
  - - 0.99997
    - -0.002809
    - 0.007163
  - - 0.001943
    - -0.808561
    - -0.588409
  width: 1944
  height: 1200
  fx: 1781.448
  fy: 1781.53
  cx: 990.493
  cy: 585.818
  distortion:
  - 0.0
  - 0.0
  - 0.0
  - 0.0
  - 0.0
  colour_space: srgb
  capture_2d_s: 0.08
  capture_3d_s: 0.5
  serial_number: ''
  stream_topic: ''
