"""How a command becomes a durable record."""
