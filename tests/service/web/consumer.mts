// What a TypeScript program may and may not write. `make lint` compiles it against the tarball.

import { type Calls, Client, type Phase, SetteError, type Verdict, legal } from "sette-client";

const client = new Client({ url: "https://tables.example", token: async () => "token", WebSocket });

export async function play(tableId: string, signal: AbortSignal): Promise<Verdict> {
  const { wallet } = await client.call("GetWallet", { wallet: { currency: "EUR" } });
  await client.call("Sit", { tableId, amount: BigInt(wallet?.balance ?? 0), currency: "EUR" });
  for await (const update of client.watch(tableId, { signal })) {
    const phase: Phase | undefined = update.table.phase;
    const bet = legal(update, "BET");
    if (phase === "PHASE_BETTING" && bet) await client.act(update, { ...bet, amount: 50 });
  }
  return (await client.verify(tableId, 2n)).verdict;
}

export const renewing: Promise<void> = client.keepSignedIn({ onToken: (token) => token.length });

export function isShort(error: unknown): boolean {
  return error instanceof SetteError && error.reason === "WALLET_SHORT";
}

export async function mistakes(error: SetteError, seats: Calls["GetSeats"]["response"]) {
  // @ts-expect-error: there is no such call
  await client.call("GetWalet");
  // @ts-expect-error: a stream is no call
  await client.call("Watch", { tableId: "t" });
  // @ts-expect-error: there is no such field
  await client.call("Sit", { tableId: "t", amout: 1 });
  // @ts-expect-error: there is no such value
  await client.call("Act", { action: { kind: "BET" } });
  // @ts-expect-error: there is no such kind
  legal({}, "HIT");
  // @ts-expect-error: an empty list is left out
  seats.seats.length;
  // @ts-expect-error: a 64-bit number arrives as a string
  const stack: number | undefined = seats.seats?.[0]?.stack;
  // @ts-expect-error: there is no such event
  client.on("closed", () => stack);
  // @ts-expect-error: there is no such reason
  return error.reason === "WALLET_SHRT";
}
