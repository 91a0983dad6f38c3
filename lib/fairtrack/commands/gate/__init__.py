"""`gate`: whether all gaps are within a limit."""
