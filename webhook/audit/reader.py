"""Parse a record. It holds the verdict, and answers replay's lookups with the logged facts."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple, TypeVar

from webhook.audit import older
from webhook.audit.format import CALLER, FORMAT
from webhook.audit.inputs import Damage, LogPlace
from webhook.audit.lines import check_format
from webhook.model import Call, Caller, ExceptionUse, Fact, Gap, Json, Verdict, Violation
from webhook.model.defaults import DefaultUse
from webhook.model.pending import PENDING, PendingCall
from webhook.model.resources import Kind

_T = TypeVar("_T")

_NO_CALLER = Gap("unrecorded", 503, "The record does not say who the caller was.")


class Record(NamedTuple):
    place: LogPlace
    id: str
    time: datetime
    project_id: str
    call: Call
    caller: Caller | Gap | None
    answers: Mapping[str, Fact | Gap]
    verdict: Verdict  # without its outcomes, which are rarely needed as values
    outcomes: list[dict[str, Json]]
    reading: str
    engine: str
    version: str
    dry_run: bool
    shadow: Verdict | None  # what the set of `serve --shadow` said
    host: str
    revision: str
    pending: Sequence[PendingCall] | Gap = ()

    def identify(self, token: str | None) -> Caller | Gap:
        return _NO_CALLER if self.caller is None else self.caller

    def look(self, kind: Kind, key: str, caller: Caller) -> Fact | Gap | None:
        answer = self.answers.get(f"{kind}/{key}")
        if answer is not None:
            return answer
        if kind in (assumed := older.assumed_answers(self.version)):
            return assumed[kind]
        return Gap("unrecorded", 503, f"The record does not hold {kind} {key[:100]}.")


def read_record(data: dict[str, Json], place: LogPlace) -> Record | Damage:
    check_format(data, place)
    try:
        if (data := older.upgraded(data)).get("format") != FORMAT:
            return Damage(place, "The record has no valid format number.")
        return _record(data, place)
    except KeyError as error:
        return Damage(place, f"The record lacks the field {error}.")
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        return Damage(place, f"The record is malformed: {error}.")


def _record(data: dict[str, Json], place: LogPlace) -> Record:
    call, answers = data["call"], _field(data, "facts", dict)
    caller: Caller | Gap | None = None
    pending = _field(data, "pending", list) if "pending" in data else ()
    if gaps := data["gaps"]:
        answers = answers | {name: _gap(gap) for name, gap in gaps.items()}
        caller = answers.pop(CALLER, None)
        pending = answers.pop(PENDING, pending)
    if (who := data["caller"]) is not None:
        caller = _caller(who)
    request_id, project_id, operation, reading, engine, version = _texts(
        [data[name] for name in _TEXTS]
    )
    time = datetime.fromisoformat(data["time"])
    if time.tzinfo is None:
        raise ValueError("its time has no zone")
    outcomes = _field(data, "outcomes", list)
    host, revision = _texts([data["host"], data["revision"]])
    return Record(
        place,
        request_id,
        time.astimezone(UTC),
        project_id,
        Call(
            _field(call, "method", str),
            _field(call, "path", str),
            _field(call, "headers", dict),
            call["body"],
            None,
            _gap(call["fault"]) if call["fault"] else None,
            _field(call, "service", str) if "service" in call else "",
            can_patch="can_patch" in call and _field(call, "can_patch", bool),
        ),
        caller,
        answers,
        _verdict(data, operation),
        outcomes,
        reading,
        engine,
        version,
        _field(data, "dry_run", bool),
        _verdict(data["shadow"], operation) if data["shadow"] else None,
        host,
        revision,
        pending,
    )


_TEXTS = ("id", "project_id", "operation", "reading", "engine", "version")
_CALLER_TEXTS = ("user_id", "project_id", "project_name", "domain_id", "system_scope")
_Value = TypeVar("_Value", Violation, ExceptionUse)


def _verdict(data: Json, operation: str) -> Verdict:
    (policy_set,) = _texts([data["policy_set"]])
    return Verdict(
        _field(data, "allowed", bool),
        _field(data, "status", int),
        operation,
        policy_set,
        _values(Violation, data["violations"]),
        _values(Violation, data["warnings"]),
        _values(ExceptionUse, data.get("exceptions", [])),
        patch=tuple(_field(data, "patch", list)) if "patch" in data else (),
        defaults=tuple(map(_default, data["defaults"])) if "defaults" in data else (),
    )


def _default(use: Json) -> DefaultUse:
    name, mode, gap, error = _texts(
        [use["name"], use["mode"], use.get("gap", ""), use.get("error", "")]
    )
    return DefaultUse(name, mode, tuple(_texts(use.get("fields", []))), gap, error)


def _caller(who: Json) -> Caller:
    *names, user_name = _texts([who[name] for name in (*_CALLER_TEXTS, "user_name")])
    roles, is_service = tuple(_texts(who["roles"])), _field(who, "is_service", bool)
    return Caller._make((*names, roles, user_name, is_service))


def _field(data: Json, name: str, kind: type[_T]) -> _T:
    value = data[name]
    if type(value) is not kind:
        raise TypeError(f"its {name} has the wrong type")
    return value


def _texts(values: list[Json]) -> list[str]:
    try:
        "".join(values).encode()
    except (TypeError, UnicodeEncodeError):
        raise TypeError("a field that should hold text does not") from None
    return values


def _values(kind: type[_Value], items: Json) -> tuple[_Value, ...]:
    if items == []:
        return ()
    return tuple(kind._make(_texts([item[name] for name in kind._fields])) for item in items)


def _gap(data: Json) -> Gap:
    _texts([data["kind"], data["message"], data["field"]])
    return Gap(data["kind"], _field(data, "status", int), data["message"], data["field"])
