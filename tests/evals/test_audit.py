import asyncio
import json
import os
import subprocess
import sys

from app.audit_request import AuditRequest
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


def test_signals_do_not_depend_on_the_order_of_sets():
    """The trees are fitted on exact values, so the least difference gives another calibration."""
    program = """
from audit.examination import Examination
from evals.audit.labelled import training_pairs
print([one.probe.signals for each in training_pairs()[::4] for one in Examination(each.case).hearings if one.probe])
"""
    one, other = (
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert b"covered_by_three" in one
    assert one == other


def test_a_calibration_named_in_the_settings_is_used(site):
    shipped = read_calibration()
    doubting = {
        name: getattr(shipped, name).model_copy(update={"baseline": -50}) for name in ("by_words", "by_meaning")
    }
    site.write({"own.json": shipped.model_copy(update=doubting).model_dump_json()})
    request = AuditRequest(answer="Refunds take 14 days.", evidence=["Refunds are issued within 14 days."])
    services = site.service, site.open(audit={"calibration": site.folder / "own.json"})
    assert [asyncio.run(each.audit(request)).passed for each in services] == [True, False]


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
