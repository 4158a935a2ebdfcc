// Why a call failed, in one form whatever carried it.

/** Connect's names for the gRPC status codes, by number. */
export const CODES = (
  "ok canceled unknown invalid_argument deadline_exceeded not_found already_exists " +
  "permission_denied resource_exhausted failed_precondition aborted out_of_range unimplemented " +
  "internal unavailable data_loss unauthenticated"
).split(" ");

/** With nothing given, it is a lost connection. */
export class Refusal extends Error {
  /** @param {{code?: string, reason?: string, message?: string}} [told] */
  constructor({ code = "unavailable", reason = "", message = "" } = {}) {
    super(message);
    this.code = code;
    this.reason = reason;
  }
}
