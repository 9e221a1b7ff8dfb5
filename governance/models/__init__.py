"""The tables, by noun. They hold what people decided; whatever depends on the clock is computed."""

from governance.models import postgres  # noqa: F401 (it listens for new connections)
from governance.models.catalogs import Dependency, KnownTable, SourceCatalog
from governance.models.connections import Connection, ConnectionTrouble
from governance.models.consumers import Consumer, Handover, Identity, Subscription
from governance.models.contracts import Contract, FieldEntry, Track, Version
from governance.models.deprecations import CachedAssessment, Deprecation, Reply
from governance.models.discovery import DiscoveredTable, TableTraffic
from governance.models.doubts import Acceptance
from governance.models.events import Event
from governance.models.imports import BulkImport
from governance.models.lineage import DerivedRead, EdgeSet, SourceLineage, TableBuild
from governance.models.links import Invitation, OneTimeLink, Strike
from governance.models.measuring import MeasuredTable, Measuring
from governance.models.notices import Addressee, Channel, Delivery, Heartbeat, InboxItem, Notice
from governance.models.people import Membership, Team, User
from governance.models.places import CodeUse, KeptQuery
from governance.models.preferences import Preferences
from governance.models.proposals import Comment, Proposal
from governance.models.runs import BlockedCheck, Incident, Objective, Run
from governance.models.submissions import Submission
from governance.models.tokens import Scope, Token
from governance.models.usage import (
    Batch,
    Binding,
    CatalogEntry,
    DailyRead,
    DatabaseName,
    FieldUse,
    IgnoredLogin,
    Reader,
    Sighting,
    Source,
    Upload,
)

__all__ = [
    "Acceptance",
    "Addressee",
    "Batch",
    "Binding",
    "BlockedCheck",
    "BulkImport",
    "CachedAssessment",
    "CatalogEntry",
    "Channel",
    "CodeUse",
    "Comment",
    "Connection",
    "ConnectionTrouble",
    "Consumer",
    "Contract",
    "DailyRead",
    "DatabaseName",
    "Delivery",
    "Dependency",
    "Deprecation",
    "DerivedRead",
    "DiscoveredTable",
    "EdgeSet",
    "Event",
    "FieldEntry",
    "FieldUse",
    "Handover",
    "Heartbeat",
    "Identity",
    "IgnoredLogin",
    "InboxItem",
    "Incident",
    "Invitation",
    "KeptQuery",
    "KnownTable",
    "MeasuredTable",
    "Measuring",
    "Membership",
    "Notice",
    "Objective",
    "OneTimeLink",
    "Preferences",
    "Proposal",
    "Reader",
    "Reply",
    "Run",
    "Scope",
    "Sighting",
    "Source",
    "SourceCatalog",
    "SourceLineage",
    "Strike",
    "Submission",
    "Subscription",
    "TableBuild",
    "TableTraffic",
    "Team",
    "Token",
    "Track",
    "Upload",
    "User",
    "Version",
]
