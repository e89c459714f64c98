"""Training: one loop (`loop`), and a module for each model that it trains."""
