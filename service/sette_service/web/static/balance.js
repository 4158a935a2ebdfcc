// Reads wallets, and keeps the one of a launch current. A read may be a call to the casino's
// platform, so one is made only when there is a cause to think that money has moved.

import { service } from "./service.js";
import { launch } from "./session.js";
import { sleep } from "./times.js";

/** @import { Wallet } from "./messages.js" */

// A stack reaches the platform a moment after its seat is given up.
const EXPECTED_READS = 4;
const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 60_000;

/** @type {(wallet: Wallet) => void} */
let listener = () => {};
let [asked, told] = [0, 0];
let following = new AbortController();
/** @type {bigint | null} */
let lastBalance = null;
let lastReadMs = 0;

/** @type {(currency: string) => Promise<Wallet>} */
export async function readWallet(currency) {
  const hear = beginReading();
  const { wallet } = await service.call("GetWallet", { wallet: { currency } });
  return hear({ ...wallet, currency });
}

/** @returns {Promise<Wallet[]>} */
export async function readWallets() {
  const hear = beginReading();
  const { wallets = [] } = await service.call("ListWallets");
  return wallets.map(hear);
}

/** @returns {(wallet: Wallet) => Wallet} Passes on the launch's wallet, unless a later reading has. */
function beginReading() {
  const number = ++asked;
  lastReadMs = Date.now();
  return (wallet) => {
    if (wallet.currency === launch().currency && number > told) {
      [told, lastBalance] = [number, balanceOf(wallet)];
      listener(wallet);
    }
    return wallet;
  };
}

/** @type {(wallet: Wallet) => bigint | null} Null if the platform did not say. */
export function balanceOf({ balance, platformTrouble }) {
  return platformTrouble ? null : BigInt(balance ?? 0);
}

/**
 * @param {(wallet: Wallet) => void} hear Gets every reading of the launch's wallet.
 * @param {AbortSignal} signal
 */
export function followBalance(hear, signal) {
  listener = hear;
  signal.addEventListener("abort", () => {
    following.abort();
    [told, listener] = [asked, () => {}];
  });
  // The player may have been at the cashier, or at another game.
  const onReturn = () => !document.hidden && Date.now() - lastReadMs > 10_000 && refreshBalance();
  addEventListener("focus", onReturn, { signal });
  document.addEventListener("visibilitychange", onReturn, { signal });
  refreshBalance();
}

/** Reads the wallet, and again with growing pauses for as long as anything about it is unsettled. */
export async function refreshBalance({ expectChange = false } = {}) {
  following.abort();
  following = new AbortController();
  const [{ signal }, { currency }, before] = [following, launch(), lastBalance];
  for (let reads = 1; currency && !signal.aborted; reads++) {
    /** @type {Wallet} */
    const wallet = await readWallet(currency).catch((error) =>
      error.mayPass ? { platformTrouble: error.code } : null,
    );
    if (!wallet) return;
    const isAwaited = expectChange && reads < EXPECTED_READS && balanceOf(wallet) === before;
    if (!(isAwaited || wallet.pending || wallet.inTransit || wallet.platformTrouble)) return;
    const pauseMs = Math.min(FIRST_PAUSE_MS * 2 ** reads, LONGEST_PAUSE_MS);
    await sleep(pauseMs);
  }
}
