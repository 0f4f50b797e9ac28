"""Fits the verifier's calibration to labelled answers."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from audit.examination import Examination
from audit.verifier.calibration import Calibration, Forest, Signals, risk_signals
from audit.verifier.meaning import Reader
from audit.verifier.verifier import Probe, model_signals
from evals.audit.labelled import PAIRS_AMONG_OTHERS, Labelled
from groundwell.text.terms import content_terms

Examined = tuple[Labelled, Examination]

_SMOOTHING = 2.0
_LEAST_SOURCES = 3
_RAISE_SUPPORT = (
    "covered", "covered_by_one", "covered_by_one_in_context", "covered_by_three", "covered_with_question",
    "pairs_covered", "content_pairs_covered", "entailment", "similarity", "claims", "values_derived",
    "rankings_agreed",
)  # fmt: skip
_LOWER_SUPPORT = (
    "novel_words", "novel_share", "longest_novel_run", "novel_names", "borrowed_names", "borrowed_words",
    "novel_risk", "highest_risk", "mean_risk", "rare_novel_words", "negation_changed", "negated_words_changed",
    "contradiction", "values_absent", "values_contested", "values_misplaced", "bounds_turned", "flags_doubted",
    "days_absent", "opposition", "only_asked_words", "only_asked_names",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Example:
    """A claim that reached the verifier."""

    answer: Labelled
    probe: Probe
    supported: bool
    weight: float


def examples_of(examined: Sequence[Examined]) -> list[Example]:
    """Faithful and unfaithful answers weigh the same within a task, and a task weighs by the root of its sources.

    Labels that place the fault count double. Where one does not say which claim is wrong, it is the least covered.
    """
    sizes = Counter((each.dataset, each.task, each.hallucinated) for each, _ in examined)
    sources = Counter(key[:2] for key in {(each.dataset, each.task, each.source) for each, _ in examined})
    spanned = {each.dataset for each, _ in examined if each.spans} - {PAIRS_AMONG_OTHERS}
    examples = []
    for answer, examination in examined:
        task = answer.dataset, answer.task
        weight = (
            (60 if answer.dataset in spanned else 30)
            * math.sqrt(min(sources[task], 300))
            / sizes[*task, answer.hallucinated]
        )
        heard = [
            (each.finding.claim.span, each.probe)
            for each in examination.hearings
            if each.probe and not each.finding.claim.polarity
        ]
        if answer.hallucinated and not answer.spans:
            if heard and not any(each.facts.issues for each in examination.hearings):
                weakest = max((probe for _, probe in heard), key=lambda probe: _doubt(probe.signals))
                examples.append(Example(answer, weakest, False, weight))
            continue
        for span, probe in heard:
            wrong = any(each.start < span.end - 1 and span.start < each.end - 1 for each in answer.spans)
            examples.append(Example(answer, probe, not wrong, weight))
    return examples


def fit(examples: Sequence[Example], reader: Reader) -> Calibration:
    """The second forest learns only from the claims that would reach it."""
    lexicon = _Lexicon(examples)
    risks = {source: lexicon.risks(without=source) for source in {each.answer.source for each in examples}}
    signals = [
        {**each.probe.signals, **risk_signals(each.probe.wording.novel, risks[each.answer.source])} for each in examples
    ]
    by_words = _forest(examples, signals)
    unsure = [at for at, support in enumerate(by_words.support(signals)) if examples[at].probe.needs_models(support)]
    meanings = reader.read([examples[at].probe.question for at in unsure])
    by_meaning = _forest(
        [examples[at] for at in unsure],
        [signals[at] | model_signals(examples[at].probe, each) for at, each in zip(unsure, meanings, strict=True)],
    )
    return Calibration(risks=lexicon.risks(), by_words=by_words, by_meaning=by_meaning)


def _doubt(signals: Signals) -> float:
    return signals["novel_words"] + 2 * signals["negated_words_changed"] + 3 * signals["novel_share"]


class _Lexicon:
    """For each word that evidence lacked: how often its claim was unsupported, and how often its task predicts."""

    def __init__(self, examples: Sequence[Example]) -> None:
        seen = [(each, word, wrong) for each in examples for word, wrong in _novel_words(each).items()]
        counts = Counter((each.answer.dataset, each.answer.task, wrong) for each, _, wrong in seen)
        self._by_source: dict[str, dict[str, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
        for each, word, wrong in seen:
            bad, good = (counts[each.answer.dataset, each.answer.task, label] for label in (True, False))
            self._by_source[each.answer.source][word].append((float(wrong), bad / (bad + good)))
        self._totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(3))
        for source in self._by_source:
            for word, share in self._shares(source).items():
                self._totals[word] += share

    def risks(self, without: str | None = None) -> dict[str, float]:
        """`without` a source, only for that source's words, and as if it had not been seen."""
        shares = self._shares(without) if without else dict.fromkeys(sorted(self._totals), np.zeros(3))
        left = {word: self._totals[word] - share for word, share in shares.items()}
        return {
            word: round(math.log((wrong + _SMOOTHING) / (expected + _SMOOTHING)), 2)
            for word, (wrong, expected, sources) in left.items()
            if sources >= _LEAST_SOURCES
        }

    def _shares(self, source: str) -> dict[str, np.ndarray]:
        """A source counts once, however many answers it has."""
        return {word: np.append(np.mean(seen, axis=0), 1) for word, seen in self._by_source.get(source, {}).items()}


def _novel_words(example: Example) -> dict[str, bool]:
    """With whether each is part of what is unsupported."""
    answer = example.answer
    marked = set(content_terms(" ".join(span.of(answer.case.answer) for span in answer.spans)))
    return {word: not example.supported and (not marked or word in marked) for word in example.probe.wording.novel}


def _forest(examples: Sequence[Example], signals: Sequence[Signals]) -> Forest:
    names = list(signals[0])
    table = np.array([[each[name] for name in names] for each in signals])
    model = HistGradientBoostingClassifier(
        learning_rate=0.05,
        max_iter=250,
        max_depth=4,
        min_samples_leaf=30,
        l2_regularization=10,
        max_features=0.3,
        monotonic_cst=[(name in _RAISE_SUPPORT) - (name in _LOWER_SUPPORT) for name in names],
        early_stopping=False,
        random_state=0,
    ).fit(table, [each.supported for each in examples], sample_weight=[each.weight for each in examples])
    trees = [predictor.nodes for (predictor,) in model._predictors]
    roots = np.cumsum([0, *map(len, trees)])[:-1]
    nodes, offsets = np.concatenate(trees), np.repeat(roots, list(map(len, trees)))
    left, right = (
        np.where(nodes["is_leaf"], np.arange(len(nodes)), nodes[side] + offsets).tolist() for side in ("left", "right")
    )
    forest = Forest(
        signals=names,
        baseline=float(model._baseline_prediction.item()),
        roots=roots.tolist(),
        depth=int(nodes["depth"].max()),
        signal=nodes["feature_idx"].tolist(),
        threshold=nodes["num_threshold"].tolist(),
        left=left,
        right=right,
        value=(nodes["value"] * nodes["is_leaf"]).round(5).tolist(),
    )
    # scikit-learn has no public way to read these trees, so the copy is checked against the model.
    np.testing.assert_allclose(forest.support(signals[:200]), model.predict_proba(table[:200])[:, 1], atol=1e-3)
    return forest
