"""One file a way to reduce a gap, behind one interface."""
