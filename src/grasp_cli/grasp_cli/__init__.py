"""The grasp command and its reports."""
