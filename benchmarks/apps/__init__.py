"""The apps whose requests the benchmarks time."""
