"""The flows. Their parameters are few and small, since Prefect stores them: the rest is in the settings."""

from dataclasses import replace
from datetime import date

import pandas as pd
from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.logging.handlers import APILogHandler
from prefect.runtime import flow_run

from raincheck.flows import cluster, tasks
from raincheck.flows.notify import failure_notified, notify
from raincheck.pipelines.errors import RaincheckError
from raincheck.pipelines.inputs import require_fresh
from raincheck.pipelines.job import Job, Options
from raincheck.pipelines.progress import log, report_result
from raincheck.pipelines.registry.promotion import working_champion
from raincheck.pipelines.registry.store import Registry
from raincheck.pipelines.reporting.summaries import Forecasted, Trained
from raincheck.pipelines.scoring import monitoring
from raincheck.pipelines.scoring.archive import Archive
from raincheck.pipelines.scoring.bulletin import Heading
from raincheck.pipelines.training.data import TrainingData
from raincheck.pipelines.training.studies import study_storage

_to_prefect = APILogHandler()
_to_prefect.addFilter(lambda record: flow_run.id is not None and not getattr(record, "done", 0))
log.addHandler(_to_prefect)


def _run_name() -> str:
    return f"{flow_run.flow_name} {flow_run.parameters.get('today') or date.today()}"


@flow(flow_run_name=_run_name, persist_result=False)
def train(
    workspace: str = ".", today: date | None = None, scheduled: bool = False, options: Options | None = None
) -> Trained:
    """Validate, window, tune, fit, evaluate, register and gate."""
    job = Job.open(workspace, today, options)
    settings = job.settings
    with failure_notified(job, "training"):
        inputs = tasks.validate(job, tasks.read(job))
        if scheduled:
            require_fresh(job, inputs.validated.report.last)
        registry = Registry(job)
        inputs = tasks.check_identity(job, inputs, working_champion(registry))
        data = TrainingData.of(inputs.validated, inputs.guidance)
        report_result(replace(inputs, validated=data.validated))

        with registry.tracked("training", f"training (data to {data.days[-1]:%Y-%m-%d})") as run:
            folds = tasks.window(data, settings)
            with study_storage(job, data.training_fingerprint(settings)) as storage:
                with cluster.trial_runner(job) as map_trials:
                    search = tasks.tune(folds, settings, storage, map_trials)
                candidate = tasks.fit(data, folds, search, settings)
                evaluation = tasks.evaluate(candidate.numbered(0), data, settings.events)
                tasks.track(registry, run, job, data, candidate, evaluation)
                version = tasks.register(registry, run, candidate, data.record, evaluation.scores)
            decision = tasks.gate(registry, run, job, version, candidate, data, evaluation.scores)

        trained = Trained(decision, candidate.facts, evaluation.scores.skill(), registry.link(run))
        create_markdown_artifact(trained.markdown(), key="training", description=f"{settings.name} v{version}")
    if decision.outcome != "not promoted":
        notify(job, f"version {version} {decision.outcome}", decision.reason)
    report_result(trained)
    return trained


@flow(flow_run_name=_run_name, persist_result=False)
def forecast(
    workspace: str = ".",
    today: date | None = None,
    scheduled: bool = False,
    options: Options | None = None,
    just_trained: bool = False,
) -> Forecasted:
    """Score with the champion, publish, verify earlier forecasts, and train again on drift."""
    job = Job.open(workspace, today, options)
    archive = Archive.of(job)
    with failure_notified(job, "forecast"):
        registry = Registry(job)
        with registry.tracked("forecasts", f"forecast on {job.today}") as run:
            champion = tasks.load_champion(registry)
            inputs = tasks.check_identity(job, tasks.validate(job, tasks.read(job), champion.facts.targets), champion)
            if not just_trained:
                report_result(inputs)
            latest = inputs.latest()
            del inputs
            with cluster.scorer(job, registry, champion) as scorer:
                bulletin = tasks.score(job, scorer, latest)
                baselines = tasks.score_baselines(scorer, latest, bulletin)
            if scheduled:
                require_fresh(job, pd.Timestamp(bulletin.heading.issued))
            tasks.publish_forecast(job, bulletin, baselines)
            del baselines  # three times the forecast's size

            live = tasks.verify(archive, latest.record, champion.facts.horizon, job.settings.events)
            drift = tasks.check_drift(champion.facts, latest.record, live)
            heading = bulletin.heading.model_copy(update={"drift": drift})
            bulletin = replace(bulletin, heading=heading)
            monitoring.log_scoring(registry, run, heading, live)
            for subject, body in monitoring.news(heading, Heading.load(archive.last_bulletin)).items():
                notify(job, subject, body)
            bulletin.save(archive.last_bulletin)

        forecasted = Forecasted(bulletin, job.forecasts, registry.link(run))
        create_markdown_artifact(
            forecasted.markdown(), key="forecast", description=f"{job.settings.name}, {heading.issued}"
        )
    report_result(forecasted)
    if not just_trained and monitoring.needs_training(registry, heading):
        train(workspace, job.today, scheduled, options)
        monitoring.note_training(registry, heading)
    return forecasted


@flow(flow_run_name=_run_name, persist_result=False)
def run(
    workspace: str = ".", today: date | None = None, scheduled: bool = False, options: Options | None = None
) -> Forecasted:
    """Train, then forecast."""
    decision = train(workspace, today, scheduled, options).decision
    if decision.champion is None:
        raise RaincheckError(f"There is no champion to forecast with. {decision}")
    forecasted = forecast(workspace, today, scheduled, options, just_trained=True)
    create_markdown_artifact(
        forecasted.markdown(), key="run", description=f"Version {decision.version} is {decision.outcome}."
    )
    return forecasted
