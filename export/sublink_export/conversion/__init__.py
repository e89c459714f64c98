"""From Hugging Face checkpoints to a bundle."""
