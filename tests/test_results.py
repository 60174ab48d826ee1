"""The tables and the page, from made-up systems whose errors are known."""

import base64
import csv
import io
import json

import numpy as np
import pytest
from browser import chromium
from rttm_cases import conversation, corrupted

from diar.audio import SAMPLE_RATE, ArrayAudio
from diar.evaluate.reference import Reference
from diar.io.mp3 import encode_mp3
from diar.io.spreadsheets import format_csv
from diar.pipeline.combinations import fusion_inputs, votes_among
from diar.report.experiment import Experiment
from diar.report.page.meeting import Signals
from diar.report.page.render import render
from diar.report.result_tables import all_tables
from diar.report.results import Results
from diar.turns import Turn

MARKUP = "</script><img/src=x/onerror=window.injected=1>&amp;{{7*7}}"
DERS = {
    "ahc-org-500": (10, 30),
    "ahc-cvn-500": (12, 20),
    "ahc-noise-500": (40, 22),
    "ahc-oracle-500": (1, 1),
    "vote-500": (12, 22),
    "vote": (12, 22),
    "ehmm-lia-em": (30, 30),
    "ehmm-lia-map": (40, 44),
    "ehmm-lia-em-reseg": (20, 20),
    "ehmm-lia-map-reseg": (10, 12),
    "ehmm-lia-em-reseg-w0.1": (15, 30),
    "ehmm-lia-em-reseg-w1.0": (18, 25),
}
"""Seconds of confusion in two meetings of 100 s."""


def experiment(ids=("m1", "m2"), speaker="a", **changes):
    truth = Reference([Turn(0, 50, speaker), Turn(50, 100, "b")])
    fields = {
        "seconds": dict.fromkeys(ids, 100.0),
        "systems": {
            name: {
                id_: [Turn(0, 50 + wrong, speaker), Turn(50 + wrong, 100, "y")]
                for id_, wrong in zip(ids, ders, strict=True)
            }
            for name, ders in DERS.items()
        },
        "references": dict.fromkeys(ids, truth),
        "cpu_seconds": {"vote": dict.fromkeys(ids, 2.0)},
    }
    return Experiment(**fields | changes)


def scored(seconds):
    """Percent once the collars have taken 0.25 s of the error and 1 s of the speech."""
    return pytest.approx(100 * (seconds - 0.25) / 99)


@pytest.fixture(scope="module")
def results():
    return Results(experiment())


def table(results, *words):
    [found] = [each for each in all_tables(results) if all(word in each.title for word in words)]
    return {row[0]: list(row[1:]) for row in found.rows}, "\n".join(found.notes)


def test_the_ami_table_has_the_worst_best_and_voted_picks(results):
    rows, notes = table(results, "delay window, ours")
    assert rows["cvn"] == [scored(16)]
    assert rows["worst pick (oracle)"] == [scored(35)]
    assert rows["best pick (oracle)"] == [scored(15)]
    assert rows["vote"] == [scored(17)]
    assert "Holds here: the vote beats the mean" in notes
    assert "Does not hold here: the vote beats its best input, ahc-cvn-500" in notes


def test_lia_table_1_says_which_findings_hold(results):
    rows, notes = table(results, "Table 1", "ours")
    assert rows["segmentation"] == [0, 0, scored(30), scored(30), scored(42), scored(42)]
    assert "Holds here: EM beats MAP after segmentation" in notes
    assert "Does not hold here: EM beats MAP after resegmentation" in notes


def test_lia_table_2_has_each_meetings_weights(results):
    rows, _ = table(results, "confidence weights, ours")
    assert rows["m1"] == [scored(20), "17.93 (1.0)", "14.90 (0.1)"]
    assert rows["TOTAL"] == [scored(20), scored(24), scored(20)]
    rows, notes = table(results, "shares of meetings, ours")
    assert rows == {"ehmm-lia-em-reseg": ["50%", "50%", "1.0"]}
    assert "Does not hold here: for ehmm-lia-em-reseg, weight 1.0 beats no weight" in notes


def test_published_figures_are_labelled(results):
    published = [each for each in all_tables(results) if "published" in each.title]
    assert len(published) == 4
    assert all("from other data" in each.caption for each in published)


def test_json_holds_pooled_and_single_scores(results):
    values = json.loads(json.dumps(results.as_json(), allow_nan=False))
    vote = values["systems"]["vote"]
    assert (vote["total"]["der"], vote["recordings"]["m2"]["confusion"]) == (17, 22)
    assert vote["total"]["real_time_factor"] == 0.02
    assert vote["total"]["protocols"]["collar"]["der"] == scored(17)
    assert values["baseline"] == "ehmm-lia-map-reseg"  # the best that is no oracle
    assert vote["total"]["against_baseline"] == {"difference": 6, "low": 2, "high": 10}
    assert values["votes"]["vote"]["m1"]["winner"] == "ahc-cvn-500"


def test_csv_keeps_ids_as_text():
    text = format_csv(Results(experiment(ids=("=1+1", 'a,"b'))).as_rows())
    rows = [row for row in csv.DictReader(io.StringIO(text)) if row["system"] == "vote"]
    assert [(row["recording"], row["der"]) for row in rows] == [
        ("'=1+1", "12.0"),
        ('a,"b', "22.0"),
        ("TOTAL", "17.0"),
    ]


def test_a_failed_recording_stays_in_the_total():
    systems = {"hybrid": {"m1": [Turn(0, 50, "x"), Turn(50, 100, "y")]}}
    rows, notes = table(Results(experiment(systems=systems, failed={"hybrid": ["m2"]})), "results")
    assert rows["hybrid"][:2] == [50, 50]
    assert "hybrid failed on 'm2'" in notes


def test_neither_oracles_nor_sweeps_are_combined():
    names = [f"{name}-64" for name in [*DERS, "hybrid", "hybrid-oracle", "ehmm-oracle-em-reseg"]]
    voters = ["ahc-org-500-64", "ahc-cvn-500-64", "ahc-noise-500-64"]
    assert votes_among(names, tag="64") == {"vote-500-64": voters, "vote-64": voters}
    fused = ["vote-64", "ehmm-lia-em-reseg-64", "ehmm-lia-map-reseg-64", "hybrid-64"]
    assert fusion_inputs(names, tag="64") == fused
    assert list(votes_among(["ahc-org", "ahc-cvn", "ahc-noise"], "")) == ["vote"]
    assert votes_among(["ahc-org", "ahc-cvn", "ahc-oracle"], "") == {}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def show(browser, folder, experiment, signals=None):
    signals = dict.fromkeys(experiment.recordings, signals or Signals())
    (folder / "report.html").write_text(render(Results(experiment), signals), encoding="utf-8")
    browser.open(folder / "report.html")


def colour_at(browser, row, second, below):
    return browser.run(
        "const [name, second, below] = arguments;"
        "const top = timeline.rows.find((row) => row.name === name).top;"
        "return [...timeline.pen.getImageData(timeline.x(second), top + below, 1, 1).data]",
        *(row, second, below),
    )


def test_the_page_draws_zooms_and_plays(browser, tmp_path):
    mp3 = encode_mp3(ArrayAudio(np.zeros(100 * SAMPLE_RATE, np.float32)))
    url = f"data:audio/mpeg;base64,{base64.b64encode(mp3).decode()}"
    show(browser, tmp_path, experiment(), Signals(url, np.ones((400, 3), np.float32), 500))
    assert colour_at(browser, "vote", 57, 17) == [0xD8, 0x1B, 0x3C, 255]  # confusion
    assert colour_at(browser, "vote", 67, 17)[3] == 0
    assert colour_at(browser, "vote", 27, 5) == colour_at(browser, "a", 27, 5)
    assert browser.value("document.querySelector('.chosen th').textContent") == "ahc-cvn-500"
    assert browser.value("document.querySelectorAll('#sweeps polyline').length") == 3

    browser.press("#grid tbody td:last-child")
    assert browser.value("timeline.meeting.id") == "m2"
    browser.press("#zoom-in")
    assert browser.value("[timeline.start, timeline.span]") == [25, 50]
    browser.press("#timeline", x=600, y=60, drag=200)
    assert 10 < browser.value("timeline.start") < 20
    assert browser.value("audio.paused")
    browser.run("audio.onseeking = () => (window.sought = audio.currentTime)")
    browser.press("#timeline", x=browser.value("timeline.x(42)"), y=60)
    browser.wait_for("!audio.paused && window.sought && audio.currentTime > window.sought")
    assert browser.value("window.sought") == pytest.approx(42, abs=0.5)

    assert browser.value("performance.getEntriesByType('resource').length") == 0
    assert browser.complaints() == []


@pytest.mark.parametrize("changes", [{}, {"references": {}}], ids=["scored", "no reference"])
def test_the_page_shows_names_as_text(browser, tmp_path, changes):
    show(browser, tmp_path, experiment((MARKUP, "m2"), MARKUP, title=MARKUP, **changes))
    assert browser.value("document.querySelector('h1').textContent") == MARKUP
    assert browser.value("byId('choice').value") == MARKUP
    assert browser.value("document.querySelector('#talk div span').title").startswith(MARKUP)
    assert MARKUP in browser.value("timeline.describe(timeline.x(5), timeline.rows.at(-1).top)")
    assert browser.value("document.querySelectorAll('#agreement tbody tr').length") == len(DERS)
    assert browser.value("[document.images.length, window.injected]") == [0, None]
    assert browser.complaints() == []


@pytest.mark.slow
def test_a_large_page_is_small_and_holds_one_timeline(browser, tmp_path):
    rng = np.random.default_rng(0)
    truths = {f"m{number:02d}": conversation(rng, seconds=600) for number in range(30)}
    systems = {
        f"system{number}": {id_: corrupted(rng, turns) for id_, turns in truths.items()}
        for number in range(30)
    }
    references = {id_: Reference(turns) for id_, turns in truths.items()}
    show(browser, tmp_path, Experiment(dict.fromkeys(truths, 610.0), systems, references))
    assert (tmp_path / "report.html").stat().st_size < 5e6
    assert browser.value("document.querySelectorAll('*').length") < 5000
    browser.press("#grid tbody td:last-child")
    assert browser.value("[timeline.meeting.id, timeline.rows.length]") == ["m29", 34]
    assert browser.complaints() == []
