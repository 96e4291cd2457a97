#!/bin/bash
set -o errexit -o xtrace
# Karpenter's users look for this log here.
exec &> >(tee /var/log/user-data.log)
