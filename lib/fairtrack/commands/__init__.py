"""One package a command: its options, its steps, and what it writes."""
