import json

from audit.verifier.calibration import read_calibration
from audit.verifier.meaning import Reader
from evals.audit.fitting import examples_of, fit
from evals.audit.labelled import EDITS, read_pairs, training_pairs
from evals.audit.measure import examine, judge, scores_of


def quiet(*_):
    pass


def test_an_edit_never_crosses_folds():
    folds = {}
    for each in training_pairs():
        for item in each.case.evidence:
            assert folds.setdefault(item.text, each.fold) == each.fold


def test_a_calibration_can_be_fitted_and_takes_the_signals_of_the_shipped_one(models):
    pairs = [each for each in read_pairs(EDITS, "edits") if each.case.answer.isascii()][190:310]
    examined, reader = examine(pairs, quiet), Reader(models)
    fitted = fit(examples_of(examined), reader)
    assert fitted.by_meaning.signals == read_calibration().by_meaning.signals
    assert scores_of(judge(examined, reader, fitted, 0.5))[0].balanced_accuracy > 80


def test_the_command_scores_labelled_answers(site):
    rows = [
        {
            "evidence": ["Refunds take 14 days."],
            "answer": f"Refunds take {days} days.",
            "hallucinated": false,
            "source_id": 1,
        }
        for days, false in ((14, False), (14, True), (30, True), (60, True), (90, False))
    ]
    site.write({"set.jsonl": rows})
    (score,) = json.loads(site.run("eval", "audit", site.folder, "--held-out", "--json").stdout)["scores"]
    assert (score["caught"], score["false_alarms"], score["f1"]) == (66.7, 50.0, 66.7)
