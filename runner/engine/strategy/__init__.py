"""Decides which hosts take which task next."""
