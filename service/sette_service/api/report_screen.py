"""What a brand's staff are not told of a report, which is made from every brand's books."""

from sette import v1 as pb
from sette_audit.reports import Kind
from sette_audit.reports.sheet import Row
from sette_book import names

NOTES = {
    Kind.COLLUSION: (
        "If the first player is another brand's, together and reasons are left out, "
        "since they count rounds in which you had no player."
    )
}


def row(kind: Kind, brand: str, cells: Row) -> Row:
    if kind is Kind.EVENTS and names.owner_of_book(str(cells["book"])) == names.HOUSE:
        # They are its balances.
        return cells | {"before": None, "after": None}
    if kind is Kind.COLLUSION and names.brand_of(str(cells["from"])) != brand:
        return cells | {"together": None, "reasons": None}
    return cells


def progress(said: pb.ReportProgress) -> pb.ReportProgress:
    """The trail's size would say how much business the other brands do."""
    if not said.total:
        return pb.ReportProgress(stage=said.stage)
    return pb.ReportProgress(stage=said.stage, done=100 * said.done // said.total, total=100)
