"""Whatever turns posts into answers, behind one interface."""
