"""`groundwell eval`. The command line loads this module at every start, so it imports nothing heavy."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from app.cli.commands import Json, open_service

commands = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Measure quality and speed on a data set.")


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
