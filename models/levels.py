"""The quantiles that a forecast gives."""

PERCENTS = (5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95)
QUANTILES = [f"q{percent:02}" for percent in PERCENTS]  # their columns
DECILES = slice(1, -1)
