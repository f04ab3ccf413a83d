"""The HTML report, in Chromium."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.support.browser import browser, page  # noqa: F401
from tests.support.logs import HUGE, LARGE, boot, policy, policy_folder, write_log

pytestmark = pytest.mark.browser

HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=https://example.invalid/x onerror=alert(2)>',
    "</td></tr></table><!--",
    "{{ 7 * 7 }} &amp; \u202egnp.exe 🙂",
    "w" * 255,
]


@pytest.fixture
def opened(cli, tmp_path, page):  # noqa: F811
    calls = [boot(LARGE, name, project=name, user=name) for name in HOSTILE]
    calls += [boot(name="quiet"), boot(HUGE, "giant")]
    write_log(tmp_path / "log", calls, step=timedelta(days=2))
    candidate = policy_folder(tmp_path, policy(2).replace("${flavor.name}", "${caller.user_id}"))
    html = cli("replay", tmp_path / "log", "--policies", candidate, "--format", "html").stdout
    (tmp_path / "report.html").write_text(html)
    url, asked, logged = (tmp_path / "report.html").as_uri(), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: logged.append(message.text))
    page.goto(url)
    yield page
    assert (asked, logged) == ([url], [])


def test_hostile_names_stay_text(opened):
    assert opened.locator(".subject").all_text_contents()[: len(HOSTILE)] == HOSTILE
    assert (opened.locator("img").count(), opened.locator("script").count()) == (0, 1)
    for width in (1440, 400):
        opened.set_viewport_size({"width": width, "height": 900})
        assert opened.evaluate("document.documentElement.scrollWidth") <= width


def test_it_shows_the_changes_over_time_and_by_rule(opened):
    expect(opened.locator("h1")).to_have_text("6 of 7 decisions would change")
    expect(opened.locator(".column .newly_denied")).to_have_count(5)
    expect(opened.locator(".bar").first).to_have_text("size/vcpus 6")


def test_it_is_searchable(opened):
    rows = opened.locator("tbody tr:visible")
    expect(rows).to_have_count(7)
    opened.get_by_role("searchbox").fill("GIANT boot")
    expect(rows).to_have_count(1)
    expect(opened.locator("#shown")).to_have_text("1 of 7")
    opened.get_by_role("searchbox").fill("")
    opened.locator(".figure", has_text="newly denied").click()
    expect(rows).to_have_count(5)
    opened.locator(".bar", has_text="<script>").click()
    expect(rows).to_have_count(1)
