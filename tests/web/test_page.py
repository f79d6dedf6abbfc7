"""The page in a real browser."""

import time

from playwright.sync_api import expect

import reviewflow
from reviewflow.tasks.tags import tags_of
from tests.labelling.made_up import having_read, rows_of
from tests.report.test_browser import PHONE, overflow
from tests.reviews import reviews, write_csv
from tests.traffic.test_monitor import DAY, tickets, write_log
from tests.web.conftest import MARKUP

expect.set_options(timeout=120_000)


def press(page, key, place):
    page.keyboard.press(key)
    expect(page.locator(".place")).to_contain_text(f"Text {place} of")


def up(page):
    return page.text_content("#queue blockquote")


def saved(workspace):
    batches = reviewflow.corrections(workspace=workspace)
    return [(change.text, change.after) for batch in batches for change in batch.changes]


def test_a_text_gets_the_answer_of_predict_and_survives_a_reload(visit, trained):
    text = "A dull, awful waste of time, with the worst acting that I have seen in a movie."
    page = visit("try", trained.workspace)
    page.fill("textarea", text)
    for run in (None, 1):
        [found] = reviewflow.predict([text], workspace=trained.workspace, run=run)
        expect(page.locator("#answer .headline b")).to_have_text(f"{found.score:.1%}")
        expect(page.locator("#answer h1")).to_have_text("negative")
        assert "worst" in page.locator("blockquote mark.toward").all_inner_texts()
        assert page.inner_text(".checks b") == ["Not confident.", "Confident."][found.confident]
        page.select_option("select", "1")
        page.reload()
    page.fill("textarea", "zzgh qqxk")
    expect(page.locator(".checks")).to_contain_text("like nothing that the model was trained on")


def test_labelling_by_keyboard_with_undo_and_reloads(visit, workspace, unlabelled):
    page = visit("label", workspace, unlabelled)
    first = up(page)
    press(page, "2", 2)
    second, suggested = up(page), page.inner_text(".suggested bdi")
    press(page, "Enter", 3)
    third = up(page)
    press(page, "s", 4)
    fourth = up(page)
    assert saved(workspace) == [(first, "positive"), (second, suggested)]

    page.reload()
    assert up(page) == fourth
    press(page, "u", 3)
    assert up(page) == third
    press(page, "Control+z", 2)
    assert (up(page), saved(workspace)) == (second, [(first, "positive")])

    reviewflow.undo_correction(workspace=workspace)
    page.keyboard.press("s")
    expect(page.locator("#recent")).to_have_count(0)
    assert up(page) == first

    other = page.context.browser.new_page()
    other.goto(page.url)
    other.wait_for_selector("#queue")
    press(page, "1", 3)
    other.keyboard.press("2")
    expect(other.get_by_role("alert")).to_contain_text("Nothing was saved")
    other.close()
    assert saved(workspace) == [(first, "negative")]

    reviewflow.purge(workspace=workspace, discard_added=True)
    page.reload()
    expect(page.locator("main h2")).to_have_text("No texts to label")


def test_auditing_keeps_and_changes_labels_and_undoes_them_after_a_restart(visit, workspace):
    page = visit("audit", workspace, viewport=PHONE)
    page.wait_for_selector("#queue")
    press(page, "k", 2)
    text = up(page)
    page.click("#accept")
    expect(page.locator("#recent tr")).to_have_count(2)
    assert overflow(page) <= 0
    kept, changed = reviewflow.corrections(workspace=workspace)
    assert (kept.confirmed, changed.changed, changed.changes[0].text) == (1, 1, text)

    again = visit("label", workspace)
    again.locator("#recent button").first.click()
    expect(again.locator("#recent tr")).to_have_count(1)
    expect(again.locator(".empty")).to_contain_text("reviewflow ui FILE")
    assert saved(workspace) == []


def test_a_scale_is_labelled_to_the_end_of_the_list_before_any_model_is_live(visit, tmp_path):
    workspace = having_read(tmp_path, rows_of("ordered", 100), "labels.kind=ordered")
    new = write_csv(tmp_path / "new.csv", [["a superb superb kettle"]], ["text"])
    page = visit("label", workspace, new)
    expect(page.locator(".choice:visible bdi")).to_have_text(list("12345"))
    page.keyboard.press("4")
    expect(page.locator(".empty")).to_contain_text("You answered 1 and skipped 0")
    assert page.inner_text(".empty code") == "reviewflow run"
    assert saved(workspace) == [("a superb superb kettle", "4")]
    press(page, "u", 1)
    for tab, advice in {"Try": "reviewflow run DATA", "Releases": "Nothing is live"}.items():
        page.click(f"#tabs >> text={tab}")
        expect(page.locator("main")).to_contain_text(advice)


def test_many_tags_and_markup_that_stays_text(visit, tagged):
    page = visit("label", tagged.workspace, tagged.new, bypass_csp=True, viewport=PHONE)

    def is_inert():
        scripts = page.locator("main script, img, [onerror]").count()
        return scripts == 0 and page.evaluate("window.ran") is None and overflow(page) <= 0

    def turned_on():
        return set(page.locator("[aria-pressed=true] bdi").all_text_contents())

    text, suggested = up(page), turned_on()
    assert (MARKUP in text, page.locator(".choice:visible").count()) == (True, 9)
    first = page.text_content(".choice[data-key='1'] bdi")
    page.keyboard.press("1")
    for typed, key in [("/onerror", "Enter"), ("/gift wrap", "Shift+Enter")]:
        page.keyboard.type(typed)
        page.keyboard.press(key)
    wanted = suggested ^ {first} ^ {MARKUP, "gift wrap"}
    page.reload()
    page.wait_for_selector("#queue")
    assert turned_on() == wanted
    press(page, "Enter", 2)
    [(labelled, label)] = saved(tagged.workspace)
    assert (labelled, set(tags_of(label))) == (text, wanted)
    assert "gift wrap" in page.inner_text("[role=status]")
    assert is_inert()

    page.click("text=Try")
    page.fill("textarea", f"markup and refund: {MARKUP}")
    expect(page.locator("#answer blockquote")).to_contain_text(MARKUP)
    assert set(page.locator("#answer h1 bdi").all_text_contents()) == {MARKUP, "refund"}
    assert is_inert()
    page.click("text=Traffic")
    expect(page.locator("main > section > .verdict h1")).to_have_text("The traffic has drifted")
    assert MARKUP in page.text_content("main")
    assert is_inert()


def test_traffic_over_time(visit, workspace):
    page = visit("traffic", workspace, viewport=PHONE)
    expect(page.locator(".empty .message")).to_contain_text("--log-requests")
    write_log(workspace, [text for text, _ in reviews(100, skip=6000)], time.time() - 4 * DAY)
    write_log(workspace, tickets(60), time.time())
    page.reload()
    expect(page.locator("main > section > .verdict h1")).to_have_text("The traffic has drifted")
    requests = page.locator("figure", has_text="Logged requests").locator("circle")
    assert [tip.split()[-1] for tip in requests.all_text_contents()] == ["100", "0", "0", "0", "60"]
    assert page.locator("figure", has_text="New texts").locator(".failed circle").count() == 1
    assert set(page.locator("blockquote").all_text_contents()) <= set(tickets(60))
    assert overflow(page) <= 0


def test_compare_canary_promote_and_roll_back(visit, workspace):
    def status():
        return reviewflow.status(workspace=workspace)

    page = visit("releases?run=2&against=1", workspace, viewport=PHONE)
    expect(page.locator("#compare")).to_contain_text("Both on the same rows")
    expect(page.locator(".scores tr").nth(1)).to_contain_text(f"{status().runs[1].accuracy:.1%}")
    expect(page.locator(".settings")).to_contain_text("week-2.csv")
    with page.expect_popup() as report:
        page.click(".decision a")
    expect(report.value.locator("h1")).to_have_text("Pushed as version 2")

    page.click("#tabs >> text=Releases")
    page.fill("[name=percent]", "20")
    page.click("text=Start canary")
    expect(page.locator("#canary")).to_contain_text("It answers 20.0%")
    assert (status().canary.run, status().canary.share, overflow(page) <= 0) == (1, 0.2, True)
    page.click("text=Shadow")
    expect(page.locator("#canary")).to_contain_text("answers none")

    page.click("#canary >> text=Promote")
    page.keyboard.press("Escape")
    assert status().live_version == 2
    page.click("#canary >> text=Promote")
    page.click("dialog .primary")
    expect(page.locator("#canary .tag")).to_have_text("promoted")
    assert status().versions[-1].run == 1
    page.click("text=Roll back to version 2")
    page.click("dialog .primary")
    expect(page.get_by_role("status")).to_contain_text("Version 2 is live again")
    assert [(one.action, one.run) for one in status().versions[-1:]] == [("rollback", 2)]
