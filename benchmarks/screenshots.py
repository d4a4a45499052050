"""The pictures in docs/images, from the bundled Seattle record: python -m benchmarks.screenshots"""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from playwright.sync_api import Page

import raincheck
from tests.browser.harness import PHONE, Site, chromium, open_version, tab
from tests.weather import SEATTLE

IMAGES = Path(__file__).parents[1] / "docs" / "images"
SETTINGS = """
data = "seattle-weather.csv"
station_name = "Seattle"

[events]
frost = { target = "temp_min", below = "0 °C", alert = { chance = 0.3, days = 3 } }
wet_day = { target = "precipitation", at_least = "1 mm" }
heavy_rain = { target = "precipitation", at_least = "10 mm" }
"""
SETTLING_MS = 10_000  # for the UIs' animations, and Prefect's graph, which is a canvas


def main() -> None:
    with TemporaryDirectory() as folder, Site.create(Path(folder), SETTINGS).up() as site:
        # Two trainings half a year apart, so that the second has a champion to be compared with.
        record = pd.read_csv(SEATTLE, parse_dates=["date"])
        for today in ("2015-07-01", "2016-01-01"):
            record[record["date"] < today].to_csv(site.folder / SEATTLE.name, index=False)
            raincheck.run(workspace=site.folder, today=today)
        report = raincheck.report(workspace=site.folder, today=today)

        with chromium() as browser, tab(browser, site, 1280, 800) as page:
            open_version(page, site, 2)
            photograph("mlflow", page)

            page.goto(f"{site.prefect}/artifacts/key/training")
            page.locator("a[href*='/runs/flow-run/']").first.click()
            page.locator("canvas").wait_for()
            photograph("prefect", page)

            page.goto(report.as_uri())
            photograph("report", page)

            settings = site.folder / "raincheck.toml"
            settings.write_text(f'display_units = "us"{settings.read_text("utf-8")}', "utf-8")
            raincheck.report(workspace=site.folder, today=today)
            with tab(browser, site, *PHONE, density=2) as phone:
                phone.goto(report.as_uri())
                photograph("phone", phone)


def photograph(name: str, page: Page) -> None:
    page.mouse.move(0, 0)
    page.wait_for_timeout(SETTLING_MS)
    page.screenshot(path=IMAGES / f"{name}.png")


if __name__ == "__main__":
    main()
