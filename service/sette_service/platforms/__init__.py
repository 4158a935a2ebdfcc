"""Speaking to the platforms that keep their players' balances."""
