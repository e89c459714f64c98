"""Links that come from names standing in the text, and not from a model: spotting and overrides."""
