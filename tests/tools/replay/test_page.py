"""The HTML pages of `replay` and `scan`, in Chromium."""

import itertools
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.support.browser import browser, page  # noqa: F401
from tests.support.logs import HUGE, LARGE, SMALL, boot, policy, policy_folder, report, write_log

pytestmark = pytest.mark.browser

HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=https://example.invalid/x onerror=alert(2)>',
    "</td></tr></table><!--",
    "{{ 7 * 7 }} &amp; \u202egnp.exe 🙂",
    "w" * 255,
]
EXAMPLE = ("replay", "examples/audit/log", "--policies", "examples/audit/candidate")
GROUPS = {
    "rule": ("by_rule", "rule"),
    "project": ("by_project", "project_id"),
    "user": ("by_user", "user_id"),
    "operation": ("by_operation", "operation"),
}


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
    assert (asked, logged) == ([path.as_uri()], [])


def replay_of(folder, calls, **more):
    write_log(folder / "log", calls, **more)
    candidate = policy_folder(folder, policy(2).replace("${flavor.name}", "${caller.user_id}"))
    return "replay", folder / "log", "--policies", candidate


def count_shown(page):  # noqa: F811
    return int(page.locator("#shown").text_content().split()[0].replace(",", ""))


def toggle(page, selector):  # noqa: F811
    page.locator(selector).dispatch_event("click")


def test_hostile_names_stay_text_and_reasons_stay_in_view(show, page, tmp_path):  # noqa: F811
    show(*replay_of(tmp_path, [boot(LARGE, name, project=name, user=name) for name in HOSTILE]))
    assert page.locator(".subject").all_text_contents() == HOSTILE
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    for width in (1440, 390):
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        reason = page.locator(".why").last.bounding_box()
        assert width / 5 < reason["width"] <= width - reason["x"]


def test_every_filters_count_is_the_jsons(show, page):  # noqa: F811
    summary = show(*EXAMPLE)
    assert count_shown(page) == summary["records"]
    series = {name: name for name in ("newly_denied", "newly_allowed")}
    series["denied"] = "unchanged_denied"
    for name, key in series.items():
        figure = f".figure[data-series={name}]"
        expect(page.locator(f"{figure} strong")).to_have_text(str(summary[key]))
        toggle(page, figure)
        assert count_shown(page) == page.locator("#rows li").count() == summary[key]
        toggle(page, figure)
    for field, (listing, label) in GROUPS.items():
        assert page.locator(f"#by-{field} .name").count() == len(summary[listing]) > 1
        for group in summary[listing]:
            button = f'#by-{field} .name[title="{group[label]}"]'
            toggle(page, button)
            assert count_shown(page) == group["records"]
            for name, key in series.items():
                toggle(page, f".figure[data-series={name}]")
                assert count_shown(page) == page.locator("#rows li").count() == group[key]
                toggle(page, f".figure[data-series={name}]")
            toggle(page, button)


def test_a_project_is_not_matched_by_another_ones_server(show, page, tmp_path):  # noqa: F811
    show(*replay_of(tmp_path, [boot(LARGE, "web-1", project="data"), boot(SMALL, project="web")]))
    page.locator(".figure", has_text="newly denied").click()
    page.locator("#by-project .name", has_text="web-name").click()
    expect(page.locator("#shown")).to_have_text("0 of 2")
    page.locator("#filters .chip", has_text="web-name").click()
    expect(page.locator(".subject")).to_have_text(["web-1"])


def test_a_late_request_is_found_by_search_or_by_paging(show, page, tmp_path):  # noqa: F811
    calls = [*(boot(LARGE, f"vm-{n}") for n in range(120)), boot(HUGE, "giant")]
    show(*replay_of(tmp_path, calls, step=timedelta(hours=3)))
    expect(page.locator("h1")).to_have_text("121 of 121 decisions would change")
    expect(page.locator(".column .newly_denied")).to_have_count(60)  # one each 6 hours
    expect(page.locator("#rows li")).to_have_count(50)
    page.get_by_role("button", name="Last").click()
    expect(page.locator(".subject").last).to_have_text("giant")
    page.get_by_role("searchbox").fill("VM-119 boot")
    expect(page.locator(".subject")).to_have_text(["vm-119"])


def test_it_says_what_is_left_out_and_still_counts_it(show, page, tmp_path):  # noqa: F811
    show(*replay_of(tmp_path, itertools.repeat(boot(LARGE), 9)), "--examples", 4)
    expect(page.locator("#left-out")).to_contain_text("5 of the 9 are counted, but not listed")
    expect(page.locator("#shown")).to_have_text("9 of 9; 5 not listed")


def test_a_scans_counts_are_the_jsons(show, page, tmp_path):  # noqa: F811
    summary = show(
        "scan", "--policies", "builtin", "--policies", policy_folder(tmp_path, policy(1))
    )
    assert count_shown(page) == summary["flavors"] + summary["servers"]
    toggle(page, ".figure[data-series=denied]")
    denied = [each for each in summary["resources"] if each["result"] == "denied"]
    assert page.locator(".subject").all_text_contents() == [each["name"] for each in denied]
    toggle(page, '#by-kind .name[title="server"]')
    assert count_shown(page) == sum(each["kind"] == "server" for each in denied) > 0
