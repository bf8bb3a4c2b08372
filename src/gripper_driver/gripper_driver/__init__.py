"""Drives a Robotiq 2F-85 over Modbus RTU."""
