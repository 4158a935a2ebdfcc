import os

# Tests start other programs while gRPC is busy, and its fork handlers then abort the child.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
