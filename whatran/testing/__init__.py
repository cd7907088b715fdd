"""What `pytest --whatran` loads."""
