"""What each collection tool means by the things that it writes. `collectors` tells which wrote a record."""
