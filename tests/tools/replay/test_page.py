"""The HTML pages of `replay` and `scan`, in Chromium."""

import csv
import random
from collections import Counter
from datetime import timedelta
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.support.browser import browser, page  # noqa: F401
from tests.support.logs import (
    HUGE,
    LARGE,
    SMALL,
    boot,
    policy,
    policy_folder,
    records,
    report,
    write_log,
)
from tests.tools.replay import page_oracle as oracle
from webhook.facts.inventory import SAMPLE
from webhook.tools.report import timeline
from webhook.tools.report.spreadsheet import cell

pytestmark = pytest.mark.browser

HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=https://example.invalid/x onerror=alert(2)>',
    "</td></tr></table><!--",
    "{{ 7 * 7 }} &amp; \u202egnp.exe 🙂",
    "w" * 255,
    '=HYPERLINK("x"),y;@z',
]
EXAMPLE = ("replay", "examples/audit/log", "--policies", "examples/audit/candidate")
# Every number on the page, each with where it is. A column's tooltip holds its numbers.
READ_NUMBERS = """() => {
    const all = (selector, within = document) => [...within.querySelectorAll(selector)];
    const count = (text) => Number(text.split(" ")[0].replaceAll(",", ""));
    const card = ({ dataset: d, firstChild }) => [d.filter, d.value, count(firstChild.textContent)];
    const line = (tr) => all("td + td", tr).map((td, n) => [
        ...["filter", "value"].map((key) => tr.querySelector("button").dataset[key]),
        all("th + th button", tr.closest("table"))[n].dataset.value,
        count(td.textContent),
    ]);
    const column = (each) => {
        const [start, ...parts] = each.title.split("\\n");
        const names = all("i", each).reverse().map((part) => part.className);
        return parts.map((part, n) => ["day", start.slice(0, 10), names[n], count(part)]);
    };
    return [
        ["shown", count(document.getElementById("shown").textContent)],
        ...all(".figure").map(card),
        ...all("tbody tr").flatMap(line),
        ...all(".column").flatMap(column),
    ];
}"""


@pytest.fixture
def show(cli, tmp_path, page):  # noqa: F811
    """Open a command's page, and give its JSON. The page may load nothing, and log nothing."""
    path, asked, logged = tmp_path / "report.html", [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: logged.append(message.text))

    def show(*command):
        path.write_text(cli(*command, "--format", "html").stdout)
        page.goto(path.as_uri())
        return report(cli, *command)

    yield show
    assert ({url.partition("#")[0] for url in asked}, logged) == ({path.as_uri()}, [])


def replay_of(folder, calls, **more):
    write_log(folder / "log", calls, **more)
    candidate = policy_folder(folder, policy(2).replace("${flavor.name}", "${caller.user_id}"))
    return "replay", folder / "log", "--policies", candidate


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    oracle.write_varied_log(folder := tmp_path_factory.mktemp("varied"), 600)
    return folder


def numbers_on(page):  # noqa: F811
    numbers = Counter()
    for *place, count in page.evaluate(READ_NUMBERS):
        numbers[tuple(place)] += count
    return +numbers


def numbers_in(summary, fields, size):
    """The numbers of a report's JSON, placed as on the page."""
    numbers = Counter({("outcome", name): n for name, n in summary["outcomes"].items()})
    for field in (*fields, "rule", "exception"):
        for entry in summary[f"by_{field}"]:
            key = entry.get(field, entry.get(f"{field}_id"))
            for measure, count in {**entry["outcomes"], "all": entry[size]}.items():
                numbers[field, key, measure] = count
    return +numbers


def saved_csv(page):  # noqa: F811
    with page.expect_download() as download:
        page.locator("#save").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def random_view(chance, logged, *, with_search):
    """Some of one record's values, so that most views hold something, and a few of another's."""
    view = {}
    for record, share in ((chance.choice(logged), 0.3), (chance.choice(logged), 0.05)):
        values = {**oracle.fields_of(record), "result": chance.choice(oracle.results_of(record))}
        if outcomes := list(oracle.outcomes_in(record)):
            rule, measures, exception = chance.choice(outcomes)
            values |= {"rule": rule, "outcome": chance.choice(sorted(measures))}
            values |= {"exception": exception} if exception else {}
        day = int(record["time"][8:10])
        values["from"] = f"2030-01-{max(day - chance.randrange(8), 1):02}"
        values["to"] = f"2030-01-{day + chance.randrange(8):02}"
        values |= {"name": oracle.name_of(record).upper()} if with_search else {}
        view |= {key: value for key, value in values.items() if chance.random() < share}
    return view


def fragment_of(view):
    name = view.get("name", "").replace("\\", "\\\\").replace('"', '\\"')
    return urlencode(view | ({"q": f'"{name}"'} if name else {}))


@pytest.mark.parametrize("examples", [1000, 5])
def test_every_number_follows_random_filters(show, page, varied, examples):  # noqa: F811
    """With few examples, most requests are counted but not listed."""
    page.set_viewport_size({"width": 400, "height": 100})  # painting would take most of the time
    summary, logged = show("replay", varied, "--examples", examples), records(varied)
    whole, fields = oracle.expected(logged, {}), ("project", "user", "operation")
    assert len([place for place in whole if place[0] == "outcome"]) == 8
    assert numbers_in(summary, fields, "records") == {
        place: count for place, count in whole.items() if place[0] not in ("shown", "result", "day")
    }
    chance, sizes = random.Random(examples), set()
    for view in [{}, *(random_view(chance, logged, with_search=examples > 5) for _ in range(40))]:
        page.evaluate("fragment => { location.hash = fragment }", fragment_of(view))
        numbers = oracle.expected(logged, view)
        assert numbers_on(page) == numbers, view
        unused = page.locator("#unused code").all_text_contents()
        assert set(unused) == oracle.expected_unused(logged, view), view
        sizes.add(numbers["shown",])
    assert len(sizes) > 15


def test_whom_an_audit_rule_would_have_denied_last_week(show, page, varied, cli):  # noqa: F811
    show("replay", varied)
    logged = records(varied)
    page.get_by_role("button", name="Last 7 days").click()
    page.locator("#by-rule").get_by_role("button", name="size/small").click()
    view = {"from": "2030-01-14", "to": "2030-01-20", "rule": "size/small"}
    numbers = oracle.expected(logged, view)
    assert numbers_on(page) == numbers
    card = page.locator(".figure", has_text="would deny (audit)")
    expect(card.locator("strong")).to_have_text(str(numbers["outcome", "audited"]))
    asked = report(cli, "replay", varied, "--since", "2030-01-14", "--rule", "size/small")
    assert numbers_in(asked, ("project", "user"), "records") <= numbers
    assert asked["records"] == numbers["shown",]

    page.locator("#by-project").get_by_role("button", name="a&b=c #1").click()
    page.get_by_label("to", exact=True).fill("2030-01-18")
    view |= {"project": "a&b=c #1", "to": "2030-01-18"}
    page.reload()  # as someone who is sent the link
    assert numbers_on(page) == oracle.expected(logged, view)
    saved = saved_csv(page)
    assert sorted(row["id"] for row in saved) == sorted(
        record["id"] for record, _ in oracle.chosen(logged, view)
    )
    assert all("size/small" in row["rules_audited"] for row in saved)
    assert {row["filters"] for row in saved} == {page.url.partition("#")[2]}

    page.go_back()
    expect(page.locator("#shown")).to_have_text(f"{numbers['shown',]} of 600 requests")
    page.get_by_role("button", name="Clear the filters").click()
    expect(page.locator("#shown")).to_have_text("600 of 600 requests")


def test_a_search_finds_names_and_not_ids_or_times(show, page, varied):  # noqa: F811
    show("replay", varied)
    logged = records(varied)
    names = Counter(map(oracle.name_of, logged))
    searches = {
        "db": names["db"] + names["db-2"],
        '"web-1"': names["web-1"],
        "\u201cWEB-1\u201d": names["web-1"],
        '"CAFE"': names["cafe"] + names["Caf\u00e9"],
        "caf\u00e9": names["cafe"] + names["Caf\u00e9"] + names["CAF\u00c9 2"],
        "2030": 0,
        logged[0]["id"]: 1,
        logged[0]["id"][4:12]: 1,
    }
    for words, count in searches.items():
        page.get_by_role("searchbox").fill(words)
        assert numbers_on(page)["shown",] == count, words
    page.get_by_role("searchbox").fill("\\")
    page.locator(".subject").first.click()
    expect(page.get_by_role("searchbox")).to_have_value(r'"a \"b\" \\"')
    assert numbers_on(page)["shown",] == names['a "b" \\']


def test_a_row_opens_to_its_reasons_and_the_values_that_were_read(show, page, varied):  # noqa: F811
    show("replay", varied)
    page.locator("#by-exception").get_by_role("button", name="lab until 2030-01-12").click()
    page.get_by_role("searchbox").fill("m1.huge")
    page.get_by_role("button", name="Details").first.click()
    reason = page.locator(".reason", has_text="size/vcpus").first
    expect(reason).to_contain_text("Exempt by lab until 2030-01-12T00:00:00Z: Agreed.")
    assert reason.locator("dt, dd").all_text_contents() == ["flavor.vcpus", "32"]


def test_hostile_names_stay_text_and_reasons_stay_in_view(show, page, tmp_path):  # noqa: F811
    show(*replay_of(tmp_path, [boot(LARGE, name, project=name, user=name) for name in HOSTILE]))
    assert page.locator(".subject").all_text_contents() == HOSTILE
    for opener in page.get_by_role("button", name="Details").all():
        opener.dispatch_event("click")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert [row["name"] for row in saved_csv(page)] == [cell(name) for name in HOSTILE]
    page.locator(".owners button").nth(3).click()
    page.reload()
    assert page.locator(".subject").all_text_contents() == HOSTILE[1:2]
    page.get_by_role("button", name="Clear the filters").click()
    for width in (1440, 390):
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        reason = page.locator(".why").last.bounding_box()
        assert width / 5 < reason["width"] <= width - reason["x"]


def test_a_candidates_counts_are_the_jsons(show, page):  # noqa: F811
    summary = show(*EXAMPLE)
    numbers = numbers_on(page)
    for result in ("newly_denied", "newly_allowed", "unchanged_denied", "unchanged_allowed"):
        assert numbers["result", result] == summary[result] > 0
    assert numbers_in(summary, ("project", "user", "operation"), "records") <= numbers
    page.locator(".figure", has_text="newly denied").click()
    numbers = numbers_on(page)
    for entry in summary["by_project"]:
        assert numbers["project", entry["project_id"], "all"] == entry["newly_denied"]


def test_a_project_is_not_matched_by_another_ones_server(show, page, tmp_path):  # noqa: F811
    show(*replay_of(tmp_path, [boot(LARGE, "web-1", project="data"), boot(SMALL, project="web")]))
    page.locator("#by-project .name", has_text="web-name").click()
    page.locator(".figure", has_text="newly denied").click()
    expect(page.locator("#shown")).to_have_text("0 of 2 requests")
    page.locator("#chips .chip", has_text="web-name").click()
    expect(page.locator(".subject")).to_have_text(["web-1"])


def test_a_late_request_is_found_by_search_or_by_paging(show, page, tmp_path):  # noqa: F811
    calls = [*(boot(LARGE, f"vm-{n}") for n in range(120)), boot(HUGE, "giant")]
    show(*replay_of(tmp_path, calls, step=timedelta(hours=3)))
    expect(page.locator("h1")).to_have_text("121 of 121 decisions would change")
    expect(page.locator(".column .newly_denied")).to_have_count(60)  # one each 6 hours
    expect(page.locator("#rows li")).to_have_count(50)
    page.get_by_role("button", name="Last", exact=True).click()
    expect(page.locator(".subject").last).to_have_text("giant")
    page.get_by_role("searchbox").fill("VM-119 boot")
    expect(page.locator(".subject")).to_have_text(["vm-119"])


def test_it_says_what_is_left_out_and_still_counts_it(show, page, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setattr(timeline, "MAX_SPANS", 0)
    show(*replay_of(tmp_path, [boot(LARGE)] * 20, step=timedelta(days=1)), "--examples", 4)
    expect(page.locator("#left-out")).to_contain_text("16 requests are counted, but not listed")
    page.get_by_label("From").fill("2030-01-16")
    expect(page.locator("#left-out")).to_contain_text("this view runs from 2030-01-14.")
    expect(page.locator("#shown")).to_have_text("7 of 20 requests")
    page.get_by_role("searchbox").fill("vm")
    expect(page.locator("#left-out")).to_contain_text("7 requests are neither searched nor counted")


def test_an_incomplete_scan_says_so_on_its_page_and_in_the_csv_that_it_saves(show, page, tmp_path):  # noqa: F811
    (tmp_path / "part.yaml").write_text("incomplete: {servers: A <cell> is down.}")
    show("scan", "--inventory", SAMPLE, "--inventory", tmp_path / "part.yaml")
    expect(page.locator("h1")).to_contain_text("Incomplete")
    expect(page.get_by_text("A <cell> is down.")).to_be_visible()
    with page.expect_download() as download:
        page.locator("#save").click()
    first, *_ = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert (first["result"], first["messages"]) == ("incomplete", "A <cell> is down.")


def test_a_scans_counts_are_the_jsons(show, page, tmp_path):  # noqa: F811
    rule = "  - {id: name, resource: server, require: \"server.name != 'web-1'\"}"
    folder = policy_folder(tmp_path, policy(1, rule, "warn"))
    summary = show("scan", "--policies", "builtin", "--policies", folder)
    results = {("result", name): summary[name] for name in ("denied", "warned", "allowed")}
    assert numbers_on(page) == {
        ("shown",): len(summary["resources"]),
        **results,
        **numbers_in(summary, ("project", "kind"), "resources"),
    }
    page.locator("#by-rule").get_by_role("button", name="size/name").click()
    page.get_by_role("button", name="Details").click()
    values = page.locator(".reason", has_text="size/name").locator("dt, dd")
    assert values.all_text_contents() == ["server.name", '"web-1"']
