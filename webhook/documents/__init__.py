"""YAML and JSON files as plain data, with the line and column of each value."""

from webhook.documents.document import Document, DocumentPath
from webhook.documents.text import read_text
from webhook.documents.times import parse_time
from webhook.documents.yaml import load, parse

__all__ = ["Document", "DocumentPath", "load", "parse", "parse_time", "read_text"]
