summary: the timer test of Linux's rt-tests, to calibrate the floor's jitter against
tool: cyclictest
ros_packages: []
debian_packages: {rt-tests: cyclictest}
layouts: [single]
executors: []
exits: []
