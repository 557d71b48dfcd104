"""Real package managers, run by an ordinary user in both shadows."""
