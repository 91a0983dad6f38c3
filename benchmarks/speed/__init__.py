"""Each of fairtrack's paths beside what a user would write instead. `make bench` runs them."""
