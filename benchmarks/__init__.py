"""Accuracy and speed, measured. Run each as `python -m benchmarks.NAME DATA`."""
