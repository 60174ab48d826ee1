"""A run's results as tables, as the papers' tables and as a page."""
