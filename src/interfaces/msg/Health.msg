# A node's heartbeat, with what is wrong right now. The last three are empty when all is well.
string node
string device  # arm, gripper, camera, policy or software
string cause
string remedy
