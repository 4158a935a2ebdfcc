"""What a worker does although nobody calls."""
