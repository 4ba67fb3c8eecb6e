from rosbench.cli.app import main

main()
