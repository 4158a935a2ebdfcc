"""The one way to say no."""

from sette import v1 as pb


class Refusal(Exception):
    """A request broke a rule, or could not be served. The reason is stable; the detail is prose."""

    def __init__(self, reason: pb.Reason.ValueType, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    @property
    def name(self) -> str:
        """The reason as callers see it, such as `NOT_YOUR_TURN`."""
        return pb.Reason.Name(self.reason).removeprefix("REASON_")

    def __str__(self) -> str:
        return f"{self.name}: {self.detail}"
