"""Real nodes joining a real control plane, on one machine. See docs/lab.md."""
