"""Scoring links against a labelled corpus."""
