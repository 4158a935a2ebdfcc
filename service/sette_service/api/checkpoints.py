"""AuditService: checkpoints of the log of heads, and its proofs."""

from sette import v1 as pb
from sette_book import names
from sette_service import checkpoints
from sette_service.api.routes import ANY_ROLE, STAFF, rpc
from sette_service.core import Core
from sette_service.tokens import Caller

# A book's name holds an id, with room for its kind and its currency.
_MAX_BOOK_CHARACTERS = 2 * names.MAX_ID_CHARACTERS


@rpc(pb.GetCheckpointRequest, *ANY_ROLE)
async def get_checkpoint(
    core: Core, _caller: Caller, _request: pb.GetCheckpointRequest
) -> pb.GetCheckpointResponse:
    return pb.GetCheckpointResponse(note=await checkpoints.latest(core.archive, core.keys))


@rpc(pb.GetInclusionProofRequest, *STAFF)
async def get_inclusion_proof(
    core: Core, _caller: Caller, request: pb.GetInclusionProofRequest
) -> pb.GetInclusionProofResponse:
    book = names.check_text("book", request.book, _MAX_BOOK_CHARACTERS)
    return await checkpoints.prove_inclusion(core.archive, book, request.sequence, request.size)


@rpc(pb.GetConsistencyProofRequest, *ANY_ROLE)
async def get_consistency_proof(
    core: Core, _caller: Caller, request: pb.GetConsistencyProofRequest
) -> pb.GetConsistencyProofResponse:
    return await checkpoints.prove_consistency(core.archive, request.old_size, request.size)
