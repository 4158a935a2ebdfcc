"""One round as evidence: what happened and when, for the terminal and for a page."""
