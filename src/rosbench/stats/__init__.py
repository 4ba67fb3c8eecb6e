"""From trials to summaries."""
