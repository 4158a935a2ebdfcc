"""AuditService: checkpoints of the log of heads, and its proofs."""

from sette import v1 as pb
from sette_book import names
from sette_service.archive import checkpoints, cosignatures
from sette_service.auth.tokens import Caller
from sette_service.services import Services

# A book's name holds an id, with room for its kind and its currency.
_MAX_BOOK_CHARACTERS = 2 * names.MAX_ID_CHARACTERS


async def get_checkpoint(
    services: Services, _caller: Caller, _request: pb.GetCheckpointRequest
) -> pb.GetCheckpointResponse:
    latest, *earlier = await cosignatures.notes(services.archive, services.keys)
    return pb.GetCheckpointResponse(note=latest, earlier_notes=earlier)


async def get_inclusion_proof(
    services: Services, _caller: Caller, request: pb.GetInclusionProofRequest
) -> pb.GetInclusionProofResponse:
    book = names.check_text("book", request.book, _MAX_BOOK_CHARACTERS)
    return await checkpoints.prove_inclusion(services.archive, book, request.sequence, request.size)


async def get_consistency_proof(
    services: Services, _caller: Caller, request: pb.GetConsistencyProofRequest
) -> pb.GetConsistencyProofResponse:
    return await checkpoints.prove_consistency(services.archive, request.old_size, request.size)
