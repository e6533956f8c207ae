"""Read a running service's metrics."""

import httpx
from prometheus_client.parser import text_string_to_metric_families


def read_metric(client, name, **labels):
    """The sum of the samples that have these labels."""
    families = text_string_to_metric_families(client.get("/metrics").raise_for_status().text)
    samples = (sample for family in families for sample in family.samples if sample.name == name)
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def create_client(service, **options):
    return httpx.Client(base_url=service.url, trust_env=False, timeout=120, **options)
