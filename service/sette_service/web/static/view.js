// Reading an update, where JSON has left out every zero and every empty list.

export function readUpdate({ table, seat }) {
  const hands = (list = []) =>
    list.map((hand) => ({ seat: 0, hand: 0, cards: [], faceDown: [], ...hand }));
  const [me, own] = [seat ? (seat.seat ?? 0) : null, hands(seat?.hands)];
  return {
    awaited: [],
    ...table,
    me,
    legal: seat?.legalActions ?? [],
    seats: (table.seats ?? []).map((each) => ({ seat: 0, ...each })),
    hands: hands(table.hands).map(
      (hand) => own.find((mine) => mine.seat === hand.seat && mine.hand === hand.hand) ?? hand,
    ),
    offer: table.offer && { seller: 0, buyer: 0, price: "0", ...table.offer },
  };
}

export function seatAt(view, number) {
  return view.seats.find((seat) => seat.seat === number);
}

export function nameAt(view, number) {
  const seat = seatAt(view, number);
  return seat?.house ? "The house" : seat?.name || `Seat ${number + 1}`;
}

export function isSolo({ config }) {
  return Boolean(config.pool?.ownerId);
}

export function mayDo(view, kind) {
  return view.legal.some(({ action }) => action.kind === `ACTION_KIND_${kind}`);
}

/** @param {import("./messages.js").PlayerSeat} seat */
export function heldAt({ stack, inPlay, pending }) {
  return BigInt(stack ?? 0) + BigInt(inPlay ?? 0) + BigInt(pending ?? 0);
}

export function addressOf(tableId) {
  return `#${new URLSearchParams({ table: tableId })}`;
}
