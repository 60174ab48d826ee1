"""Statistical models shared by the detectors and systems."""
