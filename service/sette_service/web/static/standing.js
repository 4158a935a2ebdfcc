// A barred player.

/** @returns {Promise<HTMLElement | null>} */
export async function barredNotice() {
  return null;
}
