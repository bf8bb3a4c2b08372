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
  - 0.589
  - 0.0
  - -1.392
  - 0.0
  - 1.161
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
  - -0.25
  - -0.1
  max_m:
  - 0.75
  - 0.36
  - 0.3
  floor_margin_m: 0.005
  slow_height_m: 0.08
  slow_speed_m_s: 0.04
  max_tilt_deg: 30.0
object:
  size_m: 0.04
  colour:
  - 0.5
  - 0.5
  - 0.5
  density_kg_m3: 800.0
  area_centre_m:
  - 0.6
  - 0.0
  area_size_m:
  - 0.26
  - 0.36
  area_yaw_deg: 0.0
tray:
  floor_m: 0.003
  wall_height_m: 0.05
  wall_lean_m: 0.035
  divider_height_m: 0.04
  drop_zone_m:
  - 0.58
  - 0.33
  meshes: ''
camera:
  position_m:
  - 0.15
  - -0.42
  - 0.95
  rotation:
  - - 0.682318
    - -0.609618
    - 0.403494
  - - -0.731055
    - -0.568977
    - 0.376595
  - - 0.0
    - -0.551934
    - -0.833888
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
