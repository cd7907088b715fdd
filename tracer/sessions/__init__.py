"""How steps become a stored session and come back: batches, heads, titles and retention, the same for every store."""
