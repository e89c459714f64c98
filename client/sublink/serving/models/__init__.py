"""What runs inside Triton's Python backend. Only there can these modules be imported."""
