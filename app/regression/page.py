"""The release dashboard as one HTML page."""

from collections.abc import Mapping

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from app.regression.runs import Dashboard
from app.replay.cases import Behaviour, RegressionCase


def as_html(dashboard: Dashboard, compared: Mapping[str, tuple[RegressionCase, Behaviour | None]]) -> str:
    loader = ChoiceLoader([PackageLoader("app.regression"), PackageLoader("audit.reports")])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.get_template("dashboard.html").render(board=dashboard, compared=compared)
