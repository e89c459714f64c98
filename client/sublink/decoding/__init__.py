"""Constrained beam search over a sequence-to-sequence model, wherever its graphs run."""
