"""Great Expectations' Data Docs for a validated record."""

import json
import re
import shutil
from pathlib import Path, PurePosixPath
from typing import Any

from great_expectations import ExpectationSuite, RunIdentifier
from great_expectations.core.expectation_validation_result import ExpectationSuiteValidationResultSchema
from great_expectations.data_context.types.resource_identifiers import (
    ExpectationSuiteIdentifier,
    ValidationResultIdentifier,
)

from raincheck.expectations.checkpoint import memory_context, result_path, suite_path
from raincheck.pipelines.validation.validated import Validated

# Data Docs puts most text into its pages as it is, some through Markdown or `$name` templates, and some escaped. So
# characters of Unicode's private area stand in for these while it renders, and then become HTML entities.
_STAND_INS = {ord(character): 0xF0000 + ord(character) for character in "&<>\"'`[]$\\"}
_ENTITIES = {stand_in: f"&#{character};" for character, stand_in in _STAND_INS.items()}
_KEYWORDS = ("$PARAMETER", "<", "<=", ">", ">=")  # of Great Expectations' own, and harmless alone
_REMOTE_LOGO = re.compile(r"https://great-expectations-web-assets[^'\"]*")
_PLAIN_ICONS = r'<style>.fa-check-circle:before{content:"\2713"} .fa-times:before{content:"\2717"}</style>'


def write_data_docs(validated: Validated, folder: Path) -> Path:
    """Replaces the site in `folder`, and returns its first page."""
    files = validated.expectation_files()
    site: Any = {
        "class_name": "SiteBuilder",
        "show_how_to_buttons": False,
        "store_backend": {"class_name": "TupleFilesystemStoreBackend", "base_directory": str(folder.absolute())},
        "site_index_builder": {"class_name": "DefaultSiteIndexBuilder"},
    }
    with memory_context() as context:
        for name in dict.fromkeys(PurePosixPath(path).stem for path in files):
            suite, result = (_without_markup(json.loads(files[path(name)])) for path in (suite_path, result_path))
            # A suite's name becomes a page's path, so the user's own is not used.
            context.suites.add(ExpectationSuite(**suite | {"name": name}))
            key = ValidationResultIdentifier(
                ExpectationSuiteIdentifier(name), RunIdentifier(**result["meta"]["run_id"]), "record"
            )
            stored = ExpectationSuiteValidationResultSchema().load(result | {"suite_name": name})
            context.validation_results_store.set(key, stored)
        if folder.exists():
            shutil.rmtree(folder)
        context.add_data_docs_site("raincheck", site)
        context.build_data_docs()
    _finish_pages(folder)
    return folder / "index.html"


def _finish_pages(folder: Path) -> None:
    """Put the users' characters back, and make the site readable offline.

    It draws its index and its ticks with files from the web, and its logo's address tells its makers of each view.
    """
    results = sorted(page.relative_to(folder) for page in folder.glob("validations/**/*.html"))
    links = ", ".join(f'<a href="{page.as_posix()}">{page.parts[1]}</a>' for page in results)
    for page in folder.rglob("*.html"):
        images = "../" * (len(page.relative_to(folder).parts) - 1) + "static/images/"
        text = _REMOTE_LOGO.sub(f"{images}logo-long.png", page.read_text(encoding="utf-8").translate(_ENTITIES))
        text = text.replace("<head>", f"<head>{_PLAIN_ICONS}", 1)
        if page.parent == folder:
            text = text.replace("</body>", f'<p class="text-center">Results: {links}</p></body>')
        page.write_text(text, encoding="utf-8")


def _without_markup(plain: Any) -> Any:
    """Every text in a JSON value, with stand-ins for the characters that could be markup."""
    if isinstance(plain, str) and plain not in _KEYWORDS:
        return plain.translate(_STAND_INS)
    if isinstance(plain, dict):
        return {_without_markup(key): _without_markup(value) for key, value in plain.items()}
    return [_without_markup(value) for value in plain] if isinstance(plain, list) else plain
