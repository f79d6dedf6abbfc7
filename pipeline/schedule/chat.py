"""A job's outcome in the form that each chat service's incoming webhooks take."""

import re
from typing import Any, Literal
from urllib.parse import urlsplit

WebhookFormat = Literal["json", "slack", "google-chat", "teams", "discord"]

_ADDRESSES: dict[WebhookFormat, str] = {
    # Slack's /triggers and /workflows start a workflow, which picks its own keys.
    "slack": r"hooks\.slack(-gov)?\.com/services/.*|(\w+\.)?discord(app)?\.com/.*/slack/?",
    "google-chat": r"chat\.googleapis\.com/.*",
    "discord": r"(\w+\.)?discord(app)?\.com/.*",
    "teams": r"[^/]+\.(webhook\.office\.com|logic\.azure\.(com|us)|api\.powerplatform\.com)/.*",
}


def format_for(url: str) -> WebhookFormat:
    parts = urlsplit(url)
    address = f"{parts.hostname}{parts.path}"
    return next((name for name, form in _ADDRESSES.items() if re.fullmatch(form, address)), "json")


def body_for(form: WebhookFormat, name: str, news: str, record: dict[str, Any]) -> dict[str, Any]:
    """`name` is the model's, and `news` holds no word of the user's. `record` is the whole job."""
    plain = f"reviewflow {name}: {news}"
    # Underscores, the only markup that a name can hold, mean nothing between backticks.
    marked = f"reviewflow `{name}`: {news}"
    match form:
        case "slack" | "google-chat":
            return {"text": marked}
        case "discord":
            return {"content": marked, "allowed_mentions": {"parse": []}}
        case "teams":
            # Flows of the user's own making have the same hosts, and may read any key.
            return record | {"text": plain, "type": "message", "attachments": [_card(plain)]}
        case "json":
            return record | {"text": plain}


def _card(text: str) -> dict[str, Any]:
    """A TextRun, unlike a TextBlock, is not read as Markdown."""
    return {
        "contentType": "application/vnd.microsoft.card.adaptive",
        "contentUrl": None,
        "content": {
            "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
            "type": "AdaptiveCard",
            "version": "1.2",
            "body": [{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text}]}],
        },
    }
