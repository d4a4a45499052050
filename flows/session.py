"""Connecting a command to Prefect: a team's server, that of `raincheck up`, or one for this command alone."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType

from raincheck.flows.announcement import announced
from raincheck.flows.servers import PrefectServer, claim_port
from raincheck.pipelines.errors import RaincheckError
from raincheck.pipelines.job import Job
from raincheck.pipelines.progress import report_progress
from raincheck.pipelines.workspace import Workspace


@contextmanager
def orchestrated(job: Job) -> Iterator[ModuleType]:
    """The flows, ready to be called."""
    report_progress("Starting Prefect")
    workspace = job.workspace
    keep_prefect_inside(workspace)
    with ExitStack() as stack:
        api_url = os.environ.get("PREFECT_API_URL") or announced(workspace)
        if api_url is None:
            server = PrefectServer(workspace, claim_port(), lasting=False)
            stack.callback(server.stop)

        # These take about as long as the server does to start, so they load meanwhile.
        from prefect.client.orchestration import get_client
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker
        from prefect.settings import PREFECT_API_URL, temporary_settings

        from raincheck.flows import weather

        stack.enter_context(temporary_settings({PREFECT_API_URL: api_url or server.ready()}))
        with get_client(sync_client=True) as client:
            if client.api_healthcheck() is not None:
                raise RaincheckError("The Prefect server does not answer. Check PREFECT_API_URL, or `raincheck up`.")
        stack.callback(EventsWorker.drain_all)
        stack.callback(APILogWorker.drain_all)
        yield weather


def notify_from_outside(job: Job, subject: str, body: str) -> None:
    """For commands that are not flows. Prefect is needed only if there is someone to tell."""
    if job.settings.notify:
        with orchestrated(job) as flows:
            flows.notify(job, subject, body)


def keep_prefect_inside(workspace: Workspace) -> None:
    """Prefect reads these as it is imported. Its logs go to its UI, and not to the terminal."""
    os.environ.setdefault("PREFECT_HOME", str(workspace.store("prefect")))
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
