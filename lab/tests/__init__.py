"""What must hold on a real node."""
