"""What a servable_config.py of MindSpore Serving imports, and what running it declares."""
