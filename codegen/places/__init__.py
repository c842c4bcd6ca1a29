"""Places to run code: the values of `--on`. Each is one module, and `registry` chooses among them."""
