"""Suite and graph files: reading, checking, resolving and compiling them for the probes."""
