"""How calls arrive over gRPC, and what every call passes on its way to a handler."""
