// Reading the service's account of a finished round.

import { decode as decodeMessage } from "./lib/codec.js";
import { fromBase64 } from "./lib/index.js";
import { decode } from "./lib/wire.js";
import { claims } from "./session.js";
import { common } from "./words/common.js";

/** @import { Event, GetRoundResponse, SeatOutcome, TableConfig } from "./messages.js" */

// The client knows events and settings, but not the record that holds them.
const RECORD = {
  4: ["sequence", "int"],
  6: ["timeMs", "int"],
  7: ["actor", { 2: ["id", "text"] }],
  11: ["events", ["bytes"]],
};
const CONFIG = { 13: ["carried", { 3: ["table", { 1: ["config", "bytes"] }] }] };

/** @typedef {{sequence: number, timeMs: number, actor: {id?: string}, events: Event[]}} Recorded */

/** @type {(recalled: GetRoundResponse) => Recorded[]} */
export function recordsOf({ records = [] }) {
  return records.map(({ body }) => {
    const { events = [], sequence, timeMs, actor } = decode(fromBase64(body), RECORD);
    return { sequence, timeMs, actor, events: events.map((bytes) => decodeMessage("Event", bytes)) };
  });
}

/** @type {(records: Recorded[]) => Event[]} From the round's start to its end. */
export function eventsOf(records) {
  const events = records.flatMap((record) => record.events);
  const [start, end] = ["roundStarted", "roundEnded"].map((kind) =>
    events.findIndex((event) => kind in event),
  );
  return events.slice(Math.max(start, 0), end + 1);
}

/** @type {(recalled: GetRoundResponse) => TableConfig} As it was before the round. */
export function configOf({ opening }) {
  return decodeMessage(
    "TableConfig",
    decode(fromBase64(opening.body), CONFIG).carried.table.config,
  );
}

/** @type {(recalled: GetRoundResponse) => SeatOutcome | undefined} */
export function ownOutcome({ summary, people = [] }) {
  const me = people.find(({ subject }) => subject && subject === claims().sub);
  return summary.seats?.find(({ playerId }) => playerId === me?.id);
}

/** @type {(recalled: GetRoundResponse, seat: number) => string} */
export function nameIn({ summary, people = [] }, seat) {
  const id = summary.seats?.find((each) => (each.seat ?? 0) === seat)?.playerId;
  if (id === "house") return common.house();
  return people.find((person) => person.id === id)?.name || common.seat({ seat: seat + 1 });
}
