"""The data that every other package speaks: graphs, suites, hosts and results."""
