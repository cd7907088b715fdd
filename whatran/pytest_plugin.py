"""`pytest --whatran`."""
