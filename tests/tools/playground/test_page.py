"""The page in Chromium, served by the real command."""

import json
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.browser import browser, page  # noqa: F401
from tests.support.logs import SERVER
from tests.support.serving import serve

pytestmark = pytest.mark.browser
HOSTILE = "<img src=x onerror=alert(1)></textarea><script>alert(2)</script>"


class Playground:
    def __init__(self, tab):
        self.page, self.process = tab, None
        self.verdict = tab.locator("#verdict")
        self.request = tab.get_by_role("textbox", name="Request")
        self.policy = tab.get_by_role("textbox", name="Policy file")

    def open(self, *arguments):
        command = [sys.executable, "-m", "webhook", "playground", "--port=0", "--format=json"]
        self.process = subprocess.Popen([*command, *arguments], stdout=subprocess.PIPE)
        self.url = json.loads(self.process.stdout.readline())["url"]
        self.page.goto(self.url)
        self.settle()

    def settle(self):
        expect(self.page.locator("#result")).to_have_attribute("aria-busy", "false")

    def says(self, text):
        expect(self.verdict).to_contain_text(text)

    def boot(self, name, flavor="3"):
        self.request.fill(json.dumps({"server": {"name": name, "flavorRef": flavor}}))

    def stop(self):
        self.process.terminate()
        self.process.communicate()
        assert self.process.returncode == 0


@pytest.fixture
def playground(page):  # noqa: F811
    playground = Playground(page)
    yield playground
    if playground.process and playground.process.poll() is None:
        playground.stop()


def test_the_pack_and_its_examples_with_nothing_from_elsewhere(playground):
    tab, asked = playground.page, []
    tab.on("request", lambda request: asked.append(request.url))
    playground.open()
    playground.says("Flavor diskless.small has no local disks")
    expect(tab.locator("#rules details[open]")).to_contain_text("flavor.local_disks")
    tab.get_by_role("tab", name="Normal form").click()
    expect(tab.locator("#form")).to_contain_text('"destination": "local"')

    tab.get_by_label("Example").select_option(label="Create a flavor as a member")
    playground.says("403")
    playground.verdict.get_by_role("button").click()
    expect(tab.get_by_label("File", exact=True)).to_have_value("flavor-manage.yaml")
    tab.get_by_label("Caller").select_option(index=1)
    playground.says("Allowed")
    assert {urlsplit(url).netloc for url in asked} == {urlsplit(playground.url).netloc}


def test_a_problem_leads_to_its_place_and_typing_fixes_it(playground, folder):
    good = (folder / "lab.yaml").read_text()
    (folder / "lab.yaml").write_bytes(
        good.replace("flavor.vcpus <=", "size('😀') + flavor.vcpu <= 1 +")
        .replace("\n", "\r\n")
        .encode("utf-16")
    )
    before = {path: path.read_bytes() for path in folder.rglob("*.yaml")}
    playground.open(folder)
    tab = playground.page
    playground.says("No verdict")
    expect(tab.get_by_role("button", name="Copy as Test")).to_be_disabled()
    expect(tab.locator(".lines .error")).to_contain_text("flavor.vcpu")
    tab.get_by_role("button", name="Did you mean vcpus?").click()
    tab.keyboard.press("Control+End")
    tab.keyboard.press("F8")
    for _ in "vcpu":
        tab.keyboard.press("ArrowRight")
    tab.keyboard.type("s")
    playground.says("Allowed")
    expect(tab.locator(".lines .error")).to_have_count(0)
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


def test_the_coloured_lines_follow_every_kind_of_edit(playground, folder):
    playground.open(folder)
    playground.policy.focus()
    for key in ("Control+End", "ArrowUp", "End", "Enter", "#", "Enter", "Control+z", "Backspace",
                "Control+Home", "Shift+ArrowDown", "Delete", "Control+a", "x"):  # fmt: skip
        playground.page.keyboard.press(key)
        lines = playground.page.locator("#policy .lines > div").all_text_contents()
        assert "\n".join(lines) == playground.policy.input_value()
        if key == "#":
            assert lines[-2] == "    #"


def test_an_answer_to_older_text_is_never_shown(playground, folder):
    playground.open(folder)
    tab, held = playground.page, []
    tab.route("**/try", lambda route: held.append(route))

    def next_question():
        while not held:
            tab.evaluate("new Promise(requestAnimationFrame)")
        return held.pop()

    playground.boot("older")
    older = next_question()
    playground.boot("newer")
    older.continue_()
    newer = next_question()
    assert "older" not in playground.verdict.inner_text()
    assert tab.get_by_role("button", name="Copy as Test").is_disabled()
    newer.continue_()
    playground.says("newer is too big.")


def test_the_clipboard_gets_a_test_that_passes(playground, folder, cli):
    playground.open(folder)
    tab = playground.page
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.get_by_label("Example").select_option(label="a big one")
    playground.says("whale is too big.")
    tab.get_by_role("button", name="Copy as Test").press("Enter")
    expect(tab.locator("#notice")).to_contain_text("Copied")
    (folder / "tests" / "lab.yaml").write_text(tab.evaluate("navigator.clipboard.readText()"))
    assert cli("test", folder).exit_code == 0
    policy = folder / "lab.yaml"
    policy.write_text(policy.read_text().replace("<= 1", "<= 9"))
    assert cli("test", folder).exit_code == 1


def test_it_shows_what_the_defaults_fill_in(playground, folder):
    head = "apiVersion: nova-admission/v2\nkind: Policy\nname: site\n"
    (folder / "site.yaml").write_text(head + "defaults: [{id: zone, availability_zone: az1}]")
    playground.open(folder)
    playground.boot("web", flavor="1")
    playground.says("Filled in by site/zone")
    playground.says('/server/availability_zone = "az1"')


def test_hostile_text_stays_text(playground, folder):
    (folder / "lab.yaml").rename(folder / "<img src=x onerror=alert(3)>.yaml")
    test = folder / "tests" / "lab.yaml"
    test.write_text(test.read_text().replace("a big one", HOSTILE).replace("ada", HOSTILE))
    playground.open(folder)
    tab = playground.page
    tab.get_by_label("Example").select_option(label=HOSTILE)
    playground.boot(HOSTILE + "w" * 300)
    playground.says(HOSTILE)
    expect(tab.locator("#test")).to_contain_text(HOSTILE)
    assert tab.locator("img, body script").count() == 0
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    playground.policy.fill(playground.policy.input_value() + f"{HOSTILE}: 1")
    expect(tab.locator("#policy-problems")).to_contain_text("<img src=x")
    assert tab.locator("img, body script").count() == 0


def test_the_keyboard_reaches_everything(playground, folder):
    playground.open(folder)
    tab, reached = playground.page, []
    while "rules-tab" not in reached and len(reached) < 20:
        tab.keyboard.press("Tab")
        reached.append(
            tab.evaluate("document.activeElement.id || document.activeElement.localName")
        )
    assert reached == [
        "theme", "copy", "file", "add", "copy-file", "download", "textarea", "example", "caller",
        "server", "textarea", "summary", "verdict", "rules-tab",
    ]  # fmt: skip
    tab.keyboard.press("ArrowLeft")
    expect(tab.get_by_role("tabpanel")).to_contain_text("kind: Test")


def test_an_empty_folder_starts_with_a_draft_in_the_systems_colours(playground, tmp_path):
    tab = playground.page
    tab.emulate_media(color_scheme="dark")
    playground.open(tmp_path)
    playground.boot("web", flavor="5")
    playground.says("the limit is 4")
    expect(tab.locator("body")).to_have_css("background-color", "rgb(13, 17, 23)")
    tab.get_by_role("button", name="Dark").click()
    expect(tab.locator("body")).to_have_css("background-color", "rgb(238, 241, 245)")


def test_the_text_outlives_the_server(playground, folder):
    playground.open(folder)
    playground.stop()
    playground.boot("kept")
    playground.says("does not answer")
    assert "kept" in playground.request.input_value()


def test_a_new_key_is_taken_without_losing_an_edit(playground, folder):
    playground.open(folder)
    playground.page.goto(playground.url + "-of-an-earlier-start")
    playground.policy.fill((folder / "lab.yaml").read_text().replace("too big", "far too big"))
    playground.boot("kept")
    playground.says("lacks the playground's key")
    playground.page.goto(playground.url)
    playground.says("kept is far too big")


def test_an_address_without_the_key_says_what_to_do(playground, folder):
    playground.open(folder)
    playground.page.goto("about:blank")
    playground.page.goto(playground.url.partition("#")[0])
    playground.says("lacks the playground's key")
    playground.page.goto(playground.url)
    expect(playground.policy).to_have_value((folder / "lab.yaml").read_text())


BOOT = '{"server": {"name": "web", "flavorRef": "2"}}'
MALFORMED = [
    BOOT.replace("}}", ",}}"),
    BOOT[:-1],
    BOOT + "}",
    BOOT.replace('"web"', "'web'"),
    BOOT.replace('"web"', "web"),
    BOOT.replace('"web"', '"a\tb"'),
    BOOT.replace('"2"', "02"),
    BOOT.replace('"2"', "NaN"),
    BOOT.replace('"2"', "[" * 200 + "]" * 200),
    BOOT.replace("web", "w" * 300_000),
    BOOT.replace("}}", " " * 300_000 + "}}"),
    BOOT.replace("}}", " " * 300_000 + ",}}"),
    BOOT.replace("}}", ', "flavorRef": "7"}}'),
    '{"server": 7}',
    BOOT,
]


def test_the_verdict_is_the_servers_on_malformed_requests_too(playground, folder):
    playground.open(folder)
    statuses = set()
    with serve("--policies", folder) as server:
        for text in MALFORMED:
            answer = server.call("POST", "/v1/boot", text.encode())
            playground.request.fill(text)
            playground.settle()
            shown = playground.verdict.locator(".headline code").inner_text()
            assert shown.startswith(f"{answer.status} "), text[:80]
            for message in playground.verdict.locator("li > p:not(.hint)").all_text_contents():
                assert message in answer.fault["message"]
            statuses.add(answer.status)
    assert statuses == {200, 400, 413}


def test_a_test_of_edited_files_passes_once_they_are_saved_too(playground, folder, cli):
    playground.open(folder)
    tab, original = playground.page, playground.policy.input_value()
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.get_by_label("Example").select_option(label="a big one")
    playground.policy.fill(edited := original.replace("<= 1", "<= 9"))
    playground.says("Allowed")
    expect(tab.locator("#file")).to_contain_text("lab.yaml (edited)")
    tab.get_by_role("button", name="Copy as Test").click()
    expect(tab.locator("#notice")).to_contain_text("download these too: lab.yaml.")
    (folder / "tests" / "lab.yaml").write_text(tab.evaluate("navigator.clipboard.readText()"))
    assert cli("test", folder).exit_code == 1
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Download").click()
    download.value.save_as(folder / download.value.suggested_filename)
    assert cli("test", folder).exit_code == 0
    tab.get_by_role("button", name="Copy", exact=True).click()
    expect(tab.locator("#notice")).to_have_text("Copied lab.yaml.")
    assert tab.evaluate("navigator.clipboard.readText()") == edited
    playground.policy.fill(original)
    expect(tab.locator("#file")).to_have_text("lab.yaml")


def test_a_typed_request_outlasts_an_example_and_a_reload(playground, folder):
    playground.open(folder)
    playground.boot("mine")
    examples = playground.page.get_by_label("Example")
    examples.select_option(label="a big one")
    playground.says("whale is too big.")
    examples.select_option(label="Your request")
    playground.says("mine is too big.")
    playground.page.reload()
    playground.says("mine is too big.")


def test_a_bare_action_takes_its_server_from_a_field(playground):
    playground.open()
    playground.request.fill('{"resize": {"flavorRef": "3"}}')
    expect(playground.page.locator("#call-problems")).to_contain_text("Fill in Server")
    playground.page.get_by_label("Server").fill(SERVER)
    playground.says("200 · resize")


def test_nothing_typed_is_lost(playground, folder):
    playground.open(folder)
    tab, policy = playground.page, playground.policy.input_value()
    examples, facts = tab.get_by_label("Example"), tab.get_by_role("textbox", name="Facts")
    playground.boot("mine", flavor="x")
    mine = playground.request.input_value()
    tab.locator("#facts summary").click()
    facts.fill("flavors: [{id: x, vcpus: 2, ram: 1, disk: 1}]")
    examples.select_option(label="a big one")
    whale = playground.request.input_value()
    playground.request.press("x")
    for _ in range(3):
        tab.keyboard.press("Control+z")
    assert playground.request.input_value() == whale
    tab.keyboard.press("Control+Shift+z")
    assert playground.request.input_value() == f"x{whale}"
    playground.policy.fill(edited := policy.replace("too big", "huge"))

    context = tab.context
    tab.close()
    (folder / "lab.yaml").write_text(changed := policy + "# more\n")
    again = Playground(context.new_page())
    again.page.goto(playground.url)
    expect(again.request).to_have_value(f"x{whale}")
    again.page.get_by_role("button", name="Delete").click()
    expect(again.request).to_have_value(mine)
    again.says("mine is huge.")
    again.page.get_by_role("button", name="Undo").click()
    expect(again.request).to_have_value(f"x{whale}")
    expect(again.page.locator("#file")).to_contain_text("changed on disk")
    again.page.get_by_role("button", name="Revert").click()
    expect(again.policy).to_have_value(changed)
    again.page.keyboard.press("Control+z")
    expect(again.policy).to_have_value(edited)

    other = Playground(context.new_page())
    other.page.goto(playground.url)
    other.policy.fill(edited + "# other\n")
    other.boot("theirs")
    expect(again.policy).to_have_value(edited + "# other\n")
    expect(again.page.get_by_label("Example")).to_contain_text("Your request 3")
    again.boot("ours")
    other.page.reload()
    other.says("ours is huge.")
    other.page.get_by_label("Example").select_option(label="Your request 2")
    other.says("theirs is huge.")


def test_a_request_keeps_its_caller_when_the_tests_change(playground, folder):
    playground.open(folder)
    tab, test = playground.page, folder / "tests" / "lab.yaml"
    tab.get_by_label("Example").select_option(label="a big one")
    playground.boot("mine")
    admin = test.read_text().replace("ada", "root").replace("member", "admin")
    for text in (f"{admin.replace('sizes', 'first')}---\n{test.read_text()}", admin):
        test.write_text(text)
        tab.reload()
        playground.says("mine is too big.")
        expect(tab.locator("#caller option:checked")).to_have_text("ada in lab (member)")


def test_a_full_storage_is_reported_and_a_dead_rule_is_found(playground, folder):
    playground.open(folder)
    tab = playground.page
    playground.policy.fill(playground.policy.input_value().replace("<= 1", ">= 0"))
    expect(tab.locator("#policy-problems")).to_contain_text("no request can fail lab/small")
    playground.says("Allowed")
    tab.evaluate("""() => {
        for (let size = 1 << 23; size; size >>= 1) {
            try { localStorage.setItem(size, "x".repeat(size)); } catch {}
        }
    }""")
    playground.boot("mine")
    expect(tab.locator("#notice")).to_contain_text("no room to keep this edit")


def test_in_a_small_window_the_field_its_problems_and_the_verdict_are_all_in_view(playground):
    tab = playground.page
    playground.open()
    is_uncovered = """(node) => {
        const { left, top, bottom } = node.getBoundingClientRect();
        const region = node.closest(".editor") ?? node;
        const isOnTop = (y) => region.contains(document.elementFromPoint(left + 60, y));
        return isOnTop(top + 2) && isOnTop(bottom - 2);
    }"""
    for width, height in ((390, 720), (1024, 700)):
        tab.set_viewport_size({"width": width, "height": height})
        tab.get_by_label("Example").select_option(label="Resize to a flavor without local disks")
        tab.locator("#facts summary").click()
        tab.get_by_role("textbox", name="Facts").fill("#\n" * 9 + "flavors: [{id: x, rams: 1}]")
        expect(tab.locator("#call-problems")).to_contain_text("facts:10:")
        for part in ("#facts .lines .error", "#call-problems li", "#verdict li"):
            assert tab.locator(part).first.evaluate(is_uncovered), (width, part)
        assert tab.evaluate("document.body.scrollWidth") <= width
