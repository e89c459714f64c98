"""The client's side of Triton. Only `connection` and `messages` need the `triton` extra."""
