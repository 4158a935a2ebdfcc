export type * from "./messages.js";
export type { Token } from "./types/bearer.js";
export type { Check, Finding, Judgement, Verdict } from "./types/checks.js";
export type { ClientOptions, TableUpdate } from "./types/client.js";
export type { Code, ErrorReason } from "./types/errors.js";
export * from "./types/index.js";
export type { Sighting, SightingStore } from "./types/witness.js";
