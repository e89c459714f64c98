"""Resumable linking of many files into a folder of Parquet shards. Needs the `batch` extra."""
