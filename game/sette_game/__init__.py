"""Seven and a Half: cards, rules, the table book and its views. No I/O and no clock."""
