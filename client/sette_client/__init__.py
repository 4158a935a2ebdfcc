"""The Python client: safe retries, resumed streams, and a check of every draw that it watches."""

from sette_client.client import Client
from sette_client.errors import SetteError
from sette_client.transport import Tls

__all__ = ["Client", "SetteError", "Tls"]
