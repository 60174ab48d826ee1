"""The two papers' tables, from our systems, beside the published ones."""
