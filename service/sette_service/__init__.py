"""The gRPC service and its Redis store."""
