"""The probe contract in Python, as probes/core has it in C++. Only `ros` imports ROS."""
