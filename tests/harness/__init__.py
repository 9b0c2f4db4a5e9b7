"""What the tests and the benchmark share. tests/standin/README.md is the guide."""
