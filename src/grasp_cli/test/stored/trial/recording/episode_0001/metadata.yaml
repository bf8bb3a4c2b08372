rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data:
    grasp_format: '1'
    grasp_view: '{"left":637,"top":444,"side":756,"size":84,"sensor":"rgb"}'
  duration:
    nanoseconds: 99676826
  files:
  - duration:
      nanoseconds: 99676826
    message_count: 17
    path: episode_0001.mcap
    starting_time:
      nanoseconds_since_epoch: 1798875596817814537
  message_count: 17
  relative_file_paths:
  - episode_0001.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1798875596817814537
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 3
    topic_metadata:
      name: /twin/status
      offered_qos_profiles: ''
      serialization_format: cdr
      type: grasp_interfaces/msg/Status
      type_description_hash: 
        RIHS01_9a29a67fd1e32585cc46fd1d496caec459aeb035aea1589fd8801410dffa31a5
  - message_count: 0
    topic_metadata:
      name: /policy/image
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/Image
      type_description_hash: 
        RIHS01_d31d41a9a4c4bc8eae9be757b0beed306564f7526c88ea6a4588fb9582527d47
  - message_count: 0
    topic_metadata:
      name: /policy/action
      offered_qos_profiles: ''
      serialization_format: cdr
      type: grasp_interfaces/msg/Action
      type_description_hash: 
        RIHS01_bc1ba1fd540da1798a2e48e96e69c6192a5a337b2a021cd7cfb01c812f070da6
  - message_count: 0
    topic_metadata:
      name: /twin/target
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 7
    topic_metadata:
      name: /joint_states
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 1
    topic_metadata:
      name: /gripper/command
      offered_qos_profiles: ''
      serialization_format: cdr
      type: grasp_interfaces/msg/GripperCommand
      type_description_hash: 
        RIHS01_55e60193764327b62b327deb0d9908b1679fd9b270199a35ba335e2f77fc8533
  - message_count: 5
    topic_metadata:
      name: /gripper/state
      offered_qos_profiles: ''
      serialization_format: cdr
      type: grasp_interfaces/msg/GripperState
      type_description_hash: 
        RIHS01_35cf08192b9a8dc76fc4248e476ae016218d0d1f9f7865db89aebd30cb066a60
  - message_count: 0
    topic_metadata:
      name: /timing
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/TimeReference
      type_description_hash: 
        RIHS01_dd66e84cf40bbb5d5a40472e6ecf2675a031334d4c426abdb2ad41801a8efc99
  - message_count: 1
    topic_metadata:
      name: /emulator/truth
      offered_qos_profiles: ''
      serialization_format: cdr
      type: grasp_interfaces/msg/Truth
      type_description_hash: 
        RIHS01_2325213834bb45e9939465da2905b594adcd7e0438d0def87d938c424f879647
  version: 8
