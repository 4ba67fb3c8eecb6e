#!/usr/bin/env bash
python3 relay.py &
python3 worker.py first &
if ! grep -qw unstarted fault; then python3 worker.py second & fi
wait
