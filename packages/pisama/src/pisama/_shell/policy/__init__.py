"""Which commands lose data. `rules` holds the tables, and `judge` applies them."""
