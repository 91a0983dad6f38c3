"""`audit`: whether anyone's classifier fails one group more than another."""
