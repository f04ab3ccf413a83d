"""Times as people write them in files and flags."""

from datetime import UTC, datetime


def parse_time(text: str) -> datetime:
    """An ISO 8601 date or time, in UTC. A date means its start; no zone means UTC."""
    try:
        time = datetime.fromisoformat(text.strip().upper())
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError(
            f"{text!r} is not a time such as 2031-01-31 or 2031-01-31T18:00:00Z"
        ) from None
