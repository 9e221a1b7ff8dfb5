"""The colour and shape of each status, so that a word looks the same on every page."""

_LOOKS = {
    ("bad", "circle-dot"): ("active",),
    ("bad", "octagon-alert"): ("breaking", "major", "incident", "breached", "error", "overdue"),
    ("bad", "circle-x"): ("blocked", "failed", "rejected", "rejection", "object", "objected", "expired", "not_told"),
    ("warn", "triangle-alert"): ("risky", "warning", "conflict", "overridden", "stale", "silent", "gap", "at_risk"),
    ("warn", "circle-dashed"): ("unknown", "possible", "unregistered"),
    ("warn", "activity"): ("drifting",),
    ("neutral", "circle-dashed"): ("not_measured", "partly_measured"),
    ("warn", "hourglass"): ("deprecated", "more_time", "final", "sunset"),
    ("warn", "bell-ring"): ("escalated",),
    ("ok", "moon"): ("quiet",),
    ("ok", "circle-check"): ("safe", "migrated", "ready", "pass", "passed", "healthy", "approved", "approval", "met"),
    ("ok", "check"): ("sent", "published", "completed", "recovered", "acknowledge", "acknowledged", "told"),
    ("info", "eye"): ("in_review",),
    ("info", "clock"): ("open", "pending", "announced", "invited"),
    ("info", "shield"): ("administrator",),
    ("neutral", "pencil"): ("draft",),
    ("neutral", "asterisk"): ("star",),
    ("neutral", "archive"): ("archived", "retired", "removed", "closed"),
    ("neutral", "circle-slash"): ("withdrawn", "cancelled", "ignored", "deactivated", "revoked", "unbound"),
}
LOOKS = {status: look for look, statuses in _LOOKS.items() for status in statuses}
NOUNS = {
    "contract": "file-text",
    "version": "tag",
    "proposal": "git-pull-request",
    "deprecation": "hourglass",
    "consumer": "plug",
    "subscription": "link",
    "source": "database",
    "connection": "cable",
    "usage": "chart-column",
    "incident": "siren",
    "channel": "send",
    "team": "users",
    "person": "user",
    "token": "key-round",
}


def event_icon(action: str) -> str:
    return NOUNS.get(action.partition(".")[0], "activity")


def look_of(status: str) -> tuple[str, str]:
    return LOOKS.get(status.lower(), ("neutral", "circle"))
