"""Rounds played offline from a stacked pack. The service may import nothing from here."""
