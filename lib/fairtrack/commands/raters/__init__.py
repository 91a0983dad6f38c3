"""`raters`: how far raters agree, and whether they fail one group more."""
