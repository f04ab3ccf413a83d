"""Replay: judge logged requests again, and report which verdicts differ."""
