"""The gRPC service and its Redis store."""

from sette.moved import keep_old_paths

keep_old_paths()
