"""Tables played offline, with no store, network or clock."""
