#!/usr/bin/env bash
# Two players play one round, with grpcurl and jq. Start `sette serve`, then run this in the same
# folder. grpcurl learns the contract by reflection, and then spells fields as the .proto files do.
set -euo pipefail

# call TOKEN SERVICE/METHOD JSON
call() {
  grpcurl -plaintext -emit-defaults -H "authorization: Bearer $1" -d "$3" \
    "${SETTE_ADDRESS:-127.0.0.1:50051}" "sette.v1.$2"
}
random() { od -An -N16 -tx1 /dev/urandom | tr -d ' \n'; }
# Every change needs a request id. To retry one, send it again with the same id.
change() { call "$1" "$2" "$(jq -c --arg id "$(random)" '.request_id = $id' <<<"$3")"; }

# In production, your identity provider makes the tokens.
operator=$(sette token operator)
table=$(change "$operator" OperatorService/CreateTable \
  '{"config": {"currency": "EUR", "min_bet": 10, "max_bet": 100}}' | jq -r .table.table_id)
at="\"table_id\": \"$table\""
players=()
for name in north south; do
  change "$operator" WalletService/Deposit "{\"amount\": 1000, \"reference\": \"$(random)\",
    \"wallet\": {\"player\": \"$name\", \"currency\": \"EUR\"}}" >/dev/null
  token=$(sette token player "$name" --name "$name")
  change "$token" TableService/Sit "{$at, \"amount\": 1000, \"currency\": \"EUR\"}" >/dev/null
  players+=("$token")
done

# Bet the least, and draw below 5. A start or bet carries a cut, whose bytes are base64 in JSON:
# with bytes of ours in the shuffle, the operator cannot choose the cards.
choose='.update as {$table, $seat}
  | def legal($kind): $seat.legal_actions[].action | select(.kind == "ACTION_KIND_" + $kind);
  first(
    (legal("START", "BET") | .cut = {commitment: $table.commitment, value: $cut}),
    legal(if any($seat.hands[]; .active and .total_halves < 10) then "DRAW" else "STAND" end)
  ) | {table_id: $table.table_id, action: .}'

# A front end would use Watch. A script can simply ask again.
round=
until [ "$round" ]; do
  for player in "${players[@]}"; do
    request=$(call "$player" TableService/GetTable "{$at}" | jq --arg cut "$(random)" "$choose")
    if [ "$request" ]; then
      round=$(change "$player" TableService/Act "$request" |
        jq -r '.update.changes[].events[].round_ended.round // empty')
    fi
    if [ "$round" ]; then break; fi
  done
  sleep 0.1
done

call "$operator" TableService/GetTable "{$at}" |
  jq -r '.update.table.hands[] | "Seat \(.seat): \(.cards | join(" "))"'
change "$operator" OperatorService/CloseTable "{$at}" >/dev/null # the stacks go back to the wallets
call "${players[0]}" AuditService/GetReceipt "{$at, \"round\": $round}" |
  jq -r .receipt | base64 --decode >round.sette
echo "Round $round at $table is in round.sette. To prove it, offline:"
echo "  sette verify round.sette --key sette-data/keys/operator.pub"
