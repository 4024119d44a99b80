"""One folder for each framework. `base` has the contract that each meets, and `registry` lists them."""
