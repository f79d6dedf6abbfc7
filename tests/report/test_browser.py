import pandas as pd
import pytest

from reviewflow.gate.verdict import SCORES_FILE, VERDICT_FILE, Verdict
from reviewflow.reports.run_page import write_run_page
from reviewflow.store.history import History
from reviewflow.tasks.metrics import scores_from_pairs
from reviewflow.workspace import Workspace

PHONE = {"width": 360, "height": 740}


@pytest.fixture
def visit(browser):
    pages = []

    def visit(path, **options):
        page = browser.new_page(**options)
        pages.append(page)
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(path.as_uri())
        assert asked == [path.as_uri()]
        return page

    yield visit
    for page in pages:
        page.close()


def overflow(page):
    return page.evaluate("document.documentElement.scrollWidth - window.innerWidth")


@pytest.mark.parametrize(
    ("name", "places"),
    [
        (
            "run-2.html",
            {
                "review": ["#mistakes", "#disagreements"],
                "label": ["#verdict", "#classes", "#mistakes", "#data"],
                "slice": ["#confidence"],
                "file": ["#data", "#record"],
            },
        ),
        ("index.html", {"label": ["main"]}),
    ],
)
def test_markup_stays_text_even_without_the_policy(hostile, visit, name, places):
    page = visit(hostile.workspace / "reports" / name, bypass_csp=True, viewport=PHONE)
    assert page.evaluate("window.ran") is None
    assert page.locator("script, img, [onerror]").count() == 0
    for part, selectors in places.items():
        for selector in selectors:
            # From after the quotes, which a reason spells with backslashes.
            assert hostile.markup[part][2:22] in page.text_content(selector), (part, selector)
    assert overflow(page) <= 0


def test_the_policy_stops_a_script_that_did_get_in(trained, visit, tmp_path):
    html = trained.second.report.read_text(encoding="utf-8")
    tampered = tmp_path / "tampered.html"
    tampered.write_text(html.replace("<main>", "<main><script>window.ran=1</script>"), "utf-8")
    assert visit(tampered, bypass_csp=True).evaluate("window.ran") == 1
    assert visit(tampered).evaluate("window.ran") is None


def test_hundreds_of_long_labels_and_right_to_left_texts_fit_a_phone(workspace, visit):
    history = History(Workspace.open(workspace))
    run = history.run(1)
    evaluation = history.outputs(run).evaluation
    run.classes = [f"{'Billing/refunds/' * 4}{number}" for number in range(400)]
    run.positive_label = None
    rows = pd.read_parquet(evaluation / SCORES_FILE).sample(4000, replace=True, random_state=0)
    rows["text"] = "فيلم رائع جدا، أنصح به (10/10)!"
    rows["label"] = run.classes * 10
    rows["predicted"] = run.classes * 8 + (run.classes[1:] + run.classes[:1]) * 2
    rows.to_parquet(evaluation / SCORES_FILE, index=False)
    verdict = Verdict.read(evaluation)
    neighbours = zip(run.classes, run.classes[1:] + run.classes[:1], strict=True)
    pairs = {(name, name): 8 for name in run.classes} | dict.fromkeys(neighbours, 2)
    verdict.candidate = scores_from_pairs(pairs)
    (evaluation / VERDICT_FILE).write_text(verdict.model_dump_json())
    write_run_page(history, run)

    page = visit(workspace / "reports" / "run-1.html", viewport=PHONE)
    assert page.locator("#mistakes blockquote:dir(rtl)").count() == 10
    names = page.locator(".matrix th[scope=row]").all_inner_texts()
    assert len(set(names)) == 50
    assert names[-1] == "351 others"
    table = page.locator("#classes .folding").first
    assert table.locator("tr:visible").count() == 1 + 8
    table.get_by_label("Show all 400 classes").check()
    assert table.locator("tr:visible").count() == 1 + 400
    assert overflow(page) <= 0
