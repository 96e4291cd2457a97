#!/bin/sh
# Stands in for systemctl, and kills its caller at the moment that KILL_AT names.
if [ "$KILL_AT" = "before $1" ]; then exec kill -KILL "$PPID"; fi
/usr/bin/systemctl "$@"
status=$?
if [ "$KILL_AT" = "after $1" ]; then exec kill -KILL "$PPID"; fi
exit $status
