"""The Jupyter panel. `session` holds its state, `pages` and `pictures` show that, and `widgets` wires them."""
