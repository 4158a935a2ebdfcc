"""A reference casino platform, to try sette against and to show what a real one must do."""
