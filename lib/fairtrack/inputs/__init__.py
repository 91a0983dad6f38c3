"""Files as people bring them, turned into typed rows and rejects."""
