"""What the steps share: tasks, jobs, stamps, locks and stored meetings."""
