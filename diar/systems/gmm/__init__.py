"""The two papers' systems, which model each speaker with a Gaussian mixture."""
