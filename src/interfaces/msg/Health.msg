# A node's heartbeat. A problem names the device, the cause and the next step.
string node
string problem  # empty when all is well
