"""Measures of a diarization against a reference."""
