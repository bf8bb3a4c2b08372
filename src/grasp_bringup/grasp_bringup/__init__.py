"""The node graph, its launch files and trials."""

from grasp_ros.start import starter

run_monitor = starter("grasp_bringup.monitor:Monitor")
run_recorder = starter("grasp_bringup.recorder:RecorderNode")
