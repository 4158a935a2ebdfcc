export { fromBase64, toBase64, toHex } from "./bytes.js";
export { HIDDEN, cardName } from "./cards.js";
export { checkRound } from "./checks.js";
export { Client } from "./client.js";
export { SetteError } from "./errors.js";
export { legal } from "./legal.js";
export { memoryStore } from "./witness.js";
