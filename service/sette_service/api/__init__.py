"""The RPCs, as functions from a caller and a request to a response, with no transport."""
