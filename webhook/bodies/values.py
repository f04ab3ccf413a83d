"""JSON as Nova parses it, made safe for rules and logs."""

import json
import math
import re

import orjson

from webhook.bodies.redaction import Redaction, is_worth_masking
from webhook.bodies.secret_shapes import HINT
from webhook.model import Json
from webhook.model.limits import (
    MAX_BODY_DEPTH,
    MAX_BODY_SETTINGS,
    MAX_BODY_VALUES,
    MAX_COLLECTION_ITEMS,
)
from webhook.model.masks import mask, mask_number

MAX_INT = 2**63 - 1
REPLACEMENT = "\ufffd"
JSON_PROPERTIES = ("block_device_mapping", "mappings")  # of an image: Nova parses them as JSON

_UNSAFE = re.compile("[\0\ud800-\udfff]")
_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
_DIGITS_TO_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_LONG_NUMBER = b"0" * len(str(MAX_INT))
_CACHED_KEYS = 4096
_CACHED_KEY_CHARS = 64


class ParseError(ValueError):
    """Its text completes the sentence "The body ...", and quotes nothing from it."""

    def __init__(self, problem: str, place: tuple[int, int] = (1, 1)) -> None:
        super().__init__(problem)
        self.place = place  # line and column


def loads(raw: bytes) -> Json:
    """Parse as Python's `json` does: NaN, huge integers and lone surrogates all pass."""
    if _LONG_NUMBER not in raw.translate(_DIGITS_TO_ZEROS):  # orjson would round it to a float
        try:
            return orjson.loads(raw)
        except orjson.JSONDecodeError:
            pass
    try:
        return json.loads(raw.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ParseError(f"is not UTF-8 text (at byte {error.start})") from None
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at")
        place = f"line {error.lineno}, column {error.colno}"
        raise ParseError(
            f"is not valid JSON: {cause} at {place}", (error.lineno, error.colno)
        ) from None
    except RecursionError:
        raise ParseError(f"is nested more than {MAX_BODY_DEPTH} levels deep") from None
    except ValueError:
        raise ParseError("holds a number with too many digits") from None


def clean_text(text: str) -> str:
    """Replace NUL and lone surrogates, which CEL engines and JSON writers cannot carry."""
    return text if text.isascii() and "\0" not in text else _UNSAFE.sub(REPLACEMENT, text)


def clean(value: Json, redaction: Redaction, *, secret: bool = False) -> Json:
    """A bounded, redacted copy that holds only plain JSON values. Raises ParseError."""
    return _Cleaner(redaction).copy(value, 1, secret)


def mask_json_text(text: str, redaction: Redaction) -> str:
    """Mask a text that Nova parses as JSON, so that the rest of it still parses as it did."""
    if redaction.mask_secrets(text) == text:
        return text
    try:
        return json.dumps(clean(loads(text.encode()), redaction), ensure_ascii=False)
    except ParseError:
        return mask(text)


class _Cleaner:
    __slots__ = ("budget", "redaction", "settings")

    def __init__(self, redaction: Redaction) -> None:
        self.redaction = redaction
        self.budget = MAX_BODY_VALUES
        self.settings = 0

    def copy(self, value: Json, depth: int, secret: bool) -> Json:
        if not isinstance(value, (dict, list, tuple)):
            plain = _scalar(value, secret)
            if secret or type(plain) is not str:
                return plain
            return self.redaction.mask_secrets(plain, self._count_setting)
        self.budget -= len(value)
        if depth > MAX_BODY_DEPTH:
            raise ParseError(f"is nested more than {MAX_BODY_DEPTH} levels deep")
        if len(value) > MAX_COLLECTION_ITEMS:
            raise ParseError(f"has a list or object of more than {MAX_COLLECTION_ITEMS} items")
        if self.budget < 0:
            raise ParseError(f"holds more than {MAX_BODY_VALUES} values")
        if not isinstance(value, dict):
            return [self.copy(item, depth + 1, secret) for item in value]

        if secret or not self.redaction.plain_keys.issuperset(value):
            members = ((clean_text(str(key)), item) for key, item in value.items())
            return {
                key: self.copy(item, depth + 1, secret or self._hides(key, item))
                for key, item in members
            }
        copied = dict(value)
        for key, item in value.items():  # most values need no work, so they are spared a call
            if type(item) is str:
                if item.isascii() and "\0" not in item and not HINT.search(item):
                    continue
            elif type(item) is int and item.bit_length() < 64:
                continue
            copied[key] = self.copy(item, depth + 1, False)
        return copied

    def _count_setting(self) -> None:
        self.settings += 1
        if self.settings > MAX_BODY_SETTINGS:
            raise ParseError(
                f"has more than {MAX_BODY_SETTINGS} texts or parts of texts that may be secrets"
            )

    def _hides(self, key: str, item: Json) -> bool:
        if key in self.redaction.plain_keys:
            return False
        if self.redaction.hides(key):
            self._count_setting()
            # The amount of a resource class is no secret.
            return not (type(item) is int and key.startswith("CUSTOM_"))
        if len(key) <= _CACHED_KEY_CHARS:
            if len(self.redaction.plain_keys) >= _CACHED_KEYS:
                self.redaction.plain_keys.clear()
            self.redaction.plain_keys.add(key)
        return False


def _scalar(value: Json, secret: bool) -> Json:
    if value is None or value is True or value is False:
        return value
    if secret and type(value) in (int, float):
        if len(str(value)) > 1:
            return mask_number(value)
    elif secret and is_worth_masking(str(value)):
        return mask(clean_text(str(value)))
    if type(value) is int and -MAX_INT <= value <= MAX_INT:
        return value
    if type(value) is float and math.isfinite(value):
        return value
    # NaN and huge integers become the text that Nova would make of them.
    return clean_text(str(value))


def is_uuid(text: str) -> bool:
    """In either letter case, and with or without dashes."""
    return _UUID.fullmatch(text) is not None


def integer(value: Json) -> int | None:
    """The whole number that a number or a string of digits stands for, if it fits in 64 bits."""
    if type(value) is int and -MAX_INT <= value <= MAX_INT:
        return value
    if isinstance(value, bool) or (isinstance(value, float) and not value.is_integer()):
        return None
    try:
        number = int(value)
    except (TypeError, ValueError):
        return None
    return number if -MAX_INT <= number <= MAX_INT else None


def amount(value: Json) -> int | None:
    """Like `integer`, but never below zero."""
    number = value if type(value) is int and value <= MAX_INT else integer(value)
    return None if number is None or number < 0 else number


def real(value: Json) -> float | None:
    """The finite number that a number or a string stands for."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) and not isinstance(value, bool) else None


_BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "off", "0"), False
)


def boolean(value: Json) -> bool | None:
    """A boolean in any of OpenStack's spellings."""
    return _BOOLEANS.get(str(value).strip().lower())
