"""Money, accounts, entries, wallets and transfers between books."""
