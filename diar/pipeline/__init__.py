"""What feeds each system, and what its name says about it."""
