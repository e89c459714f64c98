"""Find diseases and chemicals in text, and link them to a knowledge base or any subset of it."""
