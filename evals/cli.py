"""`groundwell eval`. The command line loads this module at every start, so it imports nothing heavy."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal, get_args

import typer

from app.cli.shared import Json, Tenant, open_service

commands = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Measure quality and speed on a data set.")

Peers = Annotated[bool, typer.Option(help="Also those of LlamaIndex, Haystack and txtai that are installed.")]
Documents = Annotated[Path, typer.Argument(help="Documents. Their descriptions or titles are the queries.")]
Passages = Annotated[int, typer.Option(min=10, help="How many of their passages to search.")]
Part = Literal["searching", "editing", "files", "auditing", "history"]
Work = Annotated[Path | None, typer.Option(metavar="FOLDER", help="Keep what is costly here for the next run.")]


@commands.command()
def answers(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="FOLDER...", help="Data sets (corpus.jsonl, questions.jsonl), or a folder of them."),
    ],
    sample: Annotated[int | None, typer.Option(min=1, help="At most so many questions of each kind.")] = None,
    as_json: Json = False,
) -> None:
    """How often answers hold the gold span, and how often the right questions are refused."""
    from app.cli import output
    from evals.answers import measure, print_scores
    from evals.datasets import find_datasets

    datasets = find_datasets(folders)
    with (
        tempfile.TemporaryDirectory() as home,
        open_service(Path(home)) as service,
        output.progress_bar() as bar,
    ):
        scores = [score for dataset in datasets for score in measure(service, dataset, Path(home), sample, bar)]
    output.print_json(scores) if as_json else print_scores(scores)


@commands.command()
def indexing(
    folder: Annotated[Path, typer.Argument(help="An English data set in the BEIR layout.")],
    sample: Annotated[int | None, typer.Option(min=1, help="At most so many documents, judged ones first.")] = None,
    as_json: Json = False,
) -> None:
    """How long indexing takes, beside those of LlamaIndex, Haystack and txtai that are installed."""
    from app.cli import output
    from evals.datasets import read_judged
    from evals.indexing import measure, print_timings

    judged = read_judged(folder)
    with tempfile.TemporaryDirectory() as home, open_service(Path(home)) as service, output.progress_bar() as bar:
        timings = list(measure(service, judged, Path(home), sample, bar))
    output.print_json(timings) if as_json else print_timings(timings)


@commands.command()
def retrieval(
    folders: Annotated[list[Path], typer.Argument(metavar="FOLDER...", help="Data sets in the BEIR layout.")],
    sample: Annotated[int | None, typer.Option(min=1, help="At most so many queries of each.")] = None,
    embedder: Annotated[str | None, typer.Option(metavar="MODEL", help="As for `groundwell index`.")] = None,
    rerank: Annotated[bool, typer.Option("--rerank", help="Also measure with the cross-encoder.")] = False,
    peers: Peers = True,
    work: Work = None,
    as_json: Json = False,
) -> None:
    """nDCG@10 of each mode, and with rewriting if an LLM is set."""
    from app.cli import output
    from evals.datasets import read_judged
    from evals.retrieval import Trial, print_scores

    datasets, scores = [read_judged(folder).sampled(sample) for folder in folders], []
    with _folder(work) as home, open_service(home) as service, output.progress_bar() as bar:
        for judged in datasets:
            trial = Trial(service, judged, home, embedder, bar)
            scores += [*trial.ours(rerank=rerank), *(trial.peers() if peers else ())]
    output.print_json(scores) if as_json else print_scores(scores)


@commands.command()
def speed(
    folder: Documents,
    passages: Passages = 100_000,
    large: Annotated[int | None, typer.Option(min=1, help="Also search so many, perturbed from those.")] = None,
    peers: Peers = True,
    work: Work = None,
    as_json: Json = False,
) -> None:
    """Latency, memory and time to start of the default search, and the recall of its vector index."""
    from app.cli import output
    from evals.recall import print_recalls
    from evals.scale import measure
    from evals.speed import print_timings
    from evals.stock import Stock

    with _folder(work) as kept, output.progress_bar() as bar:
        report = measure(*Stock.of_folder(folder, kept, passages, bar), large, peers, bar)
    if as_json:
        output.print_json(report)
    else:
        print_timings(report.timings)
        print_recalls(report.recalls)


@commands.command()
def features(
    folder: Documents,
    passages: Passages = 100_000,
    only: Annotated[Part | None, typer.Option(help="One part alone.")] = None,
    work: Work = None,
    as_json: Json = False,
) -> None:
    """Time and memory of each feature, over HTTP and from the command line, at two sizes."""
    from app.cli import output
    from evals.serving.features import measure, print_timings
    from evals.stock import Stock

    with _folder(work) as kept, output.progress_bar() as bar:
        timings = list(measure(*Stock.of_folder(folder, kept, passages, bar), [only] if only else get_args(Part), bar))
    output.print_json(timings) if as_json else print_timings(timings)


@commands.command()
def load(
    folder: Documents,
    passages: Passages = 100_000,
    clients: Annotated[int, typer.Option(min=1, help="How many call at once.")] = 64,
    seconds: Annotated[float, typer.Option(min=1, help="For how long they call while a job indexes.")] = 600,
    peers: Peers = True,
    work: Work = None,
    as_json: Json = False,
) -> None:
    """Searches a second with many clients; then failures, latency and memory while the folder is indexed too."""
    from app.cli import output
    from evals.serving.load import measure, print_report
    from evals.stock import Stock

    with _folder(work) as kept, output.progress_bar() as bar:
        report = measure(*Stock.of_folder(folder, kept, passages, bar), folder, clients, seconds, peers, bar)
    output.print_json(report) if as_json else print_report(report)


@commands.command()
def tiers(
    folder: Annotated[Path, typer.Argument(help="A data set in the BEIR layout.")],
    passages: Annotated[int, typer.Option(min=1, help="How many to search, perturbed from its own.")] = 100_000,
    as_json: Json = False,
) -> None:
    """nDCG, indexing rate, latency and recall on the embedded tier, and on the empty cluster that is set."""
    from app.cli import output
    from evals.datasets import read_judged
    from evals.recall import print_recalls
    from evals.retrieval import print_scores
    from evals.tiers import measure, print_rates

    judged = read_judged(folder)
    with _folder(None) as home, open_service(home) as embedded, open_service() as cluster, output.progress_bar() as bar:
        both = {"embedded": embedded} | ({"cluster": cluster} if cluster.settings.cluster else {})
        report = measure(both, judged, home, passages, bar)
    if as_json:
        output.print_json(report)
    else:
        print_scores(report.scores)
        print_rates(report.rates)
        print_recalls(report.recalls)


@commands.command()
def audit(
    path: Annotated[Path, typer.Argument(help="A .jsonl file of labelled answers or of pairs, or a folder of them.")],
    held_out: Annotated[bool, typer.Option("--held-out", help="Use the present calibration; fit nothing.")] = False,
    fit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a calibration fitted to all.")] = None,
    time: Annotated[str | None, typer.Option(metavar="SET", help='Only time the audit, as on "ragtruth QA".')] = None,
    work: Work = None,
    as_json: Json = False,
) -> None:
    """Misses and false alarms of the audit with no LLM, cross-validated by source."""
    from app.cli import output
    from app.models import build_models
    from app.settings import load_settings
    from evals.audit.run import Plan, measure, print_result

    output.log_to_stderr()
    settings = load_settings()
    with _folder(work) as kept, output.progress_bar() as bar:
        result = measure(Plan(path, kept, held_out, fit, time), build_models(settings), settings.audit, bar)
    output.print_json(result) if as_json else print_result(result)


@commands.command()
def gate(
    folder: Annotated[Path, typer.Argument(help="A data set, as for `answers`.")],
    sample: Annotated[int, typer.Option(min=1, help="At most so many questions of each kind.")] = 50,
    as_json: Json = False,
) -> None:
    """How many of your LLM's answers are right and how many are not, without the audit and with it."""
    from app.cli import output
    from evals.audit.gate import measure_gate, print_trials
    from evals.datasets import find_datasets

    datasets = find_datasets([folder])
    with _folder(None) as home, open_service(home) as service, output.progress_bar() as bar:
        trials = [trial for each in datasets for trial in measure_gate(service, each, home, sample, bar)]
    output.print_json(trials) if as_json else print_trials(trials)


@commands.command()
def conversations(
    folder: Annotated[Path, typer.Argument(help="A data set, as for `answers`, whose questions have a history.")],
    sample: Annotated[int | None, typer.Option(min=1, help="At most so many questions of each kind.")] = None,
    as_json: Json = False,
) -> None:
    """How well follow-ups retrieve, and what tracing and storing a turn cost."""
    from app.cli import output
    from evals import loop
    from evals.conversations import measure, print_report
    from evals.datasets import find_datasets

    dataset = find_datasets([folder])[0]
    with _folder(None) as home, open_service(home) as service, output.progress_bar() as bar:
        report = loop.run(measure(service, dataset, home, sample, bar))
    output.print_json(report) if as_json else print_report(report)


@commands.command()
def regress(
    folder: Annotated[Path, typer.Argument(help="Cases from `groundwell promote`.")],
    out: Annotated[Path, typer.Option(metavar="PAGE.html", help="The release dashboard.")] = Path("regression.html"),
    label: Annotated[str, typer.Option(help="This run's name on the dashboard, such as a release.")] = "",
    judge: Annotated[bool, typer.Option("--judge", help="Have the LLM judge compare the answers too.")] = False,
    tenant: Tenant = "default",
    as_json: Json = False,
) -> None:
    """Ask the cases again, of this home and these settings. Exits 1 on a regression."""
    from app.cli import output
    from app.cli.replay import write_file
    from app.regression.page import as_html
    from evals import loop
    from evals.regress import regress

    with open_service() as service, output.progress_bar() as bar:
        result = loop.run(regress(service, folder, tenant, label, judge, bar))
    output.print_json(result.dashboard) if as_json else output.print_dashboard(result.dashboard)
    write_file(out, as_html(result.dashboard, result.compared))
    raise typer.Exit(bool(result.dashboard.worse))


@contextmanager
def _folder(named: Path | None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as temporary:
        yield Path(named or temporary).absolute()
