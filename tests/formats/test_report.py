import shutil
import subprocess

import pytest
from lxml import html
from matplotlib.colors import rgb_to_hsv
from matplotlib.image import imread

from sublink.document import titled
from sublink.result import Result
from tests.formats.inputs import mention, one_mention, results, written

MARKUP = "</p><script>document.title='ran'</script><img src=x> \" onclick=\"x"


@pytest.fixture
def chromium(tmp_path):
    """Open a report in a browser that can reach no network."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("needs Chromium on the PATH")

    def visit(results, *flags):
        page = tmp_path / "report.html"
        page.write_bytes(written(results, "html"))
        command = [program, "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
        command += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path / 'profile'}"]
        run = subprocess.run([*command, *flags, page.as_uri()], capture_output=True, timeout=120, check=True)
        return run.stdout.decode()

    return visit


def texts(page, path):
    return [element.text_content() for element in page.xpath(path)]


def test_a_browser_shows_counts_marks_and_links_and_runs_no_text(chromium):
    page = html.fromstring(chromium([*results(), results()[0], one_mention(MARKUP)], "--dump-dom"))
    assert texts(page, "//dd") == ["4", "7", "4"]
    assert texts(page, "(//tr)[2]/td") == ["Lithium", "MESH:D008094", "2", "2"]
    assert texts(page, "//article[1]//mark") == ["Lithium", "renal and hepatic failure", "zorvatinib"]
    assert page.xpath("(//mark)[1]/../@href") == ["https://meshb.nlm.nih.gov/record/ui?ui=D008094"]
    assert texts(page, "//article[4]/p") == [MARKUP]
    assert page.xpath("//script | //link | //@src | //@onclick") == []


def test_a_browser_paints_a_disease_orange(chromium, tmp_path):
    text = "gout " * 300
    result = Result("1", *titled("", text), {}, "abc", [mention(text, text, "MESH:D006073")])
    chromium([result], f"--screenshot={tmp_path / 'page.png'}", "--window-size=1000,1000")
    hue, saturation, _ = rgb_to_hsv(imread(tmp_path / "page.png")[..., :3]).T
    assert ((abs(hue * 360 - 22) < 4) & (saturation > 0.1)).mean() > 0.05


def test_a_notebook_gets_the_report_s_highlighting():
    view, report = results()[0]._repr_html_(), written(results(), "html").decode()
    assert view[view.index("<article>") : view.index("</article>")] in report
    (tooltip,) = html.fromstring(view).xpath("(//mark)[2]/@title")
    assert "Renal Insufficiency" in tooltip and "Liver Failure" in tooltip


def test_overlapping_mentions_show_the_text_once():
    text = "acute renal failure"
    mentions = [mention(text, "acute renal", "my:1"), mention(text, "renal failure", "my:2")]
    page = html.fromstring(Result("1", text, (), {}, "abc", mentions)._repr_html_())
    assert texts(page, "//p") == [text] and texts(page, "//mark") == ["acute ", "renal", " failure"]
    assert page.xpath("//a") == []


def test_a_report_of_nothing_says_so():
    assert texts(html.fromstring(written([], "html")), "//dd") == ["0", "0", "0"]
