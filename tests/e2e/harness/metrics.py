"""A scrape, as Prometheus's own Python client parses it."""

import re
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from harness import PATIENCE, eventually


class Scrape:
    def __init__(self, url, key=None):
        request = urllib.request.Request(url, headers={"Authorization": f"Bearer {key}"} if key else {})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=PATIENCE) as reply:
            self.text = reply.read().decode()
        self.samples = [sample for family in text_string_to_metric_families(self.text) for sample in family.samples]
        self.families = set(re.findall(r"^# TYPE (\S+)", self.text, re.MULTILINE))
        # That parser gives every counter a name that ends in _total.
        renamed = {f"{name}_total": name for name in self.families}
        self.samples = [sample._replace(name=renamed.get(sample.name, sample.name)) for sample in self.samples]
        series = [(sample.name, *sorted(sample.labels.items())) for sample in self.samples]
        assert len(set(series)) == len(series)

    def find(self, family, /, **labels):
        return [sample for sample in self.samples if sample.name == family and labels.items() <= sample.labels.items()]

    def __call__(self, family, /, **labels):
        """The sum of the samples with these labels, of which there must be one."""
        found = self.find(family, **labels)
        assert found, f"no {family} with {labels}"
        return sum(sample.value for sample in found)

    def by(self, label, family, /, **labels):
        """Those sums for each value of a label, if they are not zero."""
        values = {sample.labels[label] for sample in self.find(family, **labels)}
        return {value: total for value in values if (total := self(family, **labels, **{label: value}))}

    @property
    def models(self):
        return {sample.labels["model"] for sample in self.samples if "model" in sample.labels}


def scrape(server, key=None):
    return Scrape(f"{server.url}/metrics", key)


def settled(server):
    """A reply's own time is counted just after it has left."""
    return eventually(lambda: (found := scrape(server))("portico_requests_in_flight") == 0 and found)
