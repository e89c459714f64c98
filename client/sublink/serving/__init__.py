"""The server's side of Triton: its model repository, its Python models, and running it."""
