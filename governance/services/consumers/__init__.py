"""Consumers, their subscriptions and their replies."""
