"""What a model.py that was written for Triton's Python backend expects around it."""
