"""Today's bulletin, from the champion."""

from datetime import date, timedelta
from functools import partial

import pandas as pd

from raincheck.models.issuing import Issue
from raincheck.models.levels import QUANTILES
from raincheck.pipelines.inputs import Latest
from raincheck.pipelines.job import Job
from raincheck.pipelines.judging.alerts import raised_alerts
from raincheck.pipelines.judging.contender import Contender, ForecastCall
from raincheck.pipelines.judging.events import CASE, CHANCE_DECIMALS, event_probabilities
from raincheck.pipelines.judging.totals import weekly_totals
from raincheck.pipelines.memory import release_memory
from raincheck.pipelines.progress import report_progress
from raincheck.pipelines.registry.history import require_champion
from raincheck.pipelines.registry.store import Registry
from raincheck.pipelines.registry.versions import load_version
from raincheck.pipelines.scoring.bulletin import Bulletin, BulletinSummary
from raincheck.pipelines.scoring.issue import forecast_warnings, plan_forecast
from raincheck.pipelines.training.threads import Spread

RECENT_DAYS = 21


def load_champion(registry: Registry) -> Contender:
    """The alias is read once, so a promotion during the run changes nothing in it."""
    return load_version(registry, require_champion(registry))


def plan(job: Job, champion: Contender, latest: Latest, last_issued: date | None) -> Issue:
    """Late stations that catch up don't take the issue day back before the last one that was published."""
    facts = champion.facts
    fresh_from = max(job.today - timedelta(days=job.settings.max_data_age_days), last_issued or date.min)
    issue = plan_forecast(
        latest, None if facts.any_station else facts.stations, facts.target_names, job.today, fresh_from
    )
    gone = sorted(set(facts.stations) - {*issue.stations, *issue.skipped})
    skipped = issue.skipped | dict.fromkeys(gone, "has no observations in the record")
    return Issue(issue.day, issue.stations, skipped, issue.late)


def score(champion: Contender, latest: Latest, issue: Issue, spread: Spread = map) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The forecast, and what each baseline says. Archived with it, they are later verified on just the same terms.

    The model and each baseline are a piece of work apiece, since a station needs its neighbours.
    """
    report_progress("Forecasting")
    methods = champion.facts.methods
    tables = dict(spread(partial(_by_method, champion.forecast, latest.record, latest.guidance, issue), methods))
    forecast = tables.pop("model").assign(model_version=champion.number)
    return forecast, pd.concat(tables[method] for method in methods if method != "model")


def make_bulletin(
    job: Job, champion: Contender, latest: Latest, issue: Issue, forecast: pd.DataFrame, last_issued: date | None
) -> Bulletin:
    settings, facts, record, issued = job.settings, champion.facts, latest.record, issue.day.date()
    stations = set(forecast["station"].unique())
    warnings = forecast_warnings(
        issue, forecast, latest, facts.inputs, facts.any_station, job.today, settings.max_data_age_days
    )
    warnings += [
        f"The {name} alert can't be raised, since {event.target} is not forecast."
        for name, event in settings.events.items()
        if event.alert and not forecast["target"].eq(event.target).any()
    ]
    published = last_issued is None or issued >= last_issued or job.options.accept_history
    if not published:
        warnings.insert(
            0,
            f"Not published: the forecast issued {last_issued} is newer, and stays. "
            "Keep this one with --out FILE, or publish it with --accept-history.",
        )
    summary = BulletinSummary(
        issued=issued,
        version=champion.number,
        data_through=latest.quality.last.date(),
        stations=len(stations),
        skipped=issue.skipped | {name: "has too few observations" for name in issue.stations if name not in stations},
        warnings=tuple(warnings),
        guidance_faults=latest.guidance_faults,
        new_stations=tuple(sorted(stations - set(facts.stations))),
        events=settings.events,
        display_units=latest.display_units,
        credits=latest.credits,
        station_name=settings.station_name if latest.quality.stations == 1 else None,
        published=published,
    )
    events = event_probabilities(forecast, settings.events, facts.targets).round({"probability": CHANCE_DECIMALS})
    events = events.sort_values(["station", "lead"], kind="stable", ignore_index=True)
    # An alert looks ahead from today. On stale data, which no schedule publishes, it is as of the issue day.
    age = (job.today - issued).days
    first_lead = age if age <= settings.max_data_age_days else 1
    return Bulletin(
        summary,
        forecast,
        events.assign(model_version=champion.number),
        record[record["date"].between(issue.day - timedelta(days=RECENT_DAYS - 1), issue.day)],
        latest.quality,
        raised_alerts(forecast, record, settings.events, first_lead),
        weekly_totals(forecast, record, settings.degree_days.bases).assign(model_version=champion.number),
    )


def _by_method(
    forecast: ForecastCall, record: pd.DataFrame, guidance: pd.DataFrame | None, issue: Issue, method: str
) -> tuple[str, pd.DataFrame]:
    table = forecast(record, [issue.day], guidance, "final", method)
    release_memory()
    table = table[table["station"].isin(issue.stations)].reset_index(drop=True)
    if method == "model":
        return method, table
    numbers = ["mean", *QUANTILES]
    return method, table.assign(method=method)[[*CASE, "target", "method", *numbers]].round(dict.fromkeys(numbers, 2))
