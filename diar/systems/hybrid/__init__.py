"""The overlap-aware system: analysis -> scoring -> clustering -> activity -> result."""
