"""What watches a graph and takes no part in control: the page, rviz2's markers, the recorder."""

from grasp_ros.start import starter

run_monitor = starter("grasp_operator.monitor:Monitor")
run_recorder = starter("grasp_operator.recorder:RecorderNode")
