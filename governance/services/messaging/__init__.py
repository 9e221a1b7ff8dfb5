"""Channels, deliveries and the inbox."""
