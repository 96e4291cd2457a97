#!/bin/sh
# Stands in for openssl, and kills the agent and its caller in the middle of a trust store's update.
read -r _ _ _ agent _ <"/proc/$PPID/stat"
kill -KILL "$agent" "$PPID"
