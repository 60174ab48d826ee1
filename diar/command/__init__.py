"""What every command shares: option parsing, progress and speaker counts."""
