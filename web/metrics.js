// Rates and percentiles, from two readings of /metrics.

const SAMPLE =
  /^(portico_(?:requests_total|request_duration_seconds_bucket|queue_depth|batch_rows_(?:sum|count)))\{([^\n]*)\} (\S+)$/gm;
const LABEL = /(\w+)="((?:[^"\\]|\\.)*)"/g;

const unescapeLabel = (text) => text.replace(/\\(.)/g, (_, letter) => (letter === "n" ? "\n" : letter));

/** The series that the charts need, each under its name and labels as written. */
export function parseMetrics(text) {
  const series = new Map();
  for (const [, name, written, value] of text.matchAll(SAMPLE)) {
    const labels = Object.fromEntries(
      [...written.matchAll(LABEL)].map(([, label, quoted]) => [label, unescapeLabel(quoted)]),
    );
    series.set(`${name}{${written}}`, { name, labels, value: Number(value) });
  }
  return series;
}

/** Interpolates within a bucket, as Prometheus does. `buckets` maps each upper bound to the count up to it. */
function quantile(buckets, share) {
  const rank = share * (buckets.get(Infinity) ?? 0);
  if (rank === 0) return null;
  let [lower, below] = [0, 0];
  for (const [upper, count] of [...buckets].sort(([one], [other]) => one - other)) {
    if (count >= rank) return upper === Infinity ? lower : lower + ((upper - lower) * (rank - below)) / (count - below);
    [lower, below] = [upper, count];
  }
  return null;
}

/** What happened between two readings to one model, or to all if `model` is null. Null stands for nothing to measure. */
export function changeBetween(before, after, model) {
  const series = [...after.series].filter(([, { labels }]) => model === null || labels.model === model);
  const matching = (name, outcome) =>
    series.filter(([, each]) => each.name === name && each.labels.outcome === outcome);
  // A counter that has fallen belongs to a server that has started again.
  const growth = ([id, { value }]) => {
    const earlier = before.series.get(id)?.value ?? 0;
    return value < earlier ? value : value - earlier;
  };
  const totalGrowth = (name, outcome) => matching(name, outcome).reduce((sum, each) => sum + growth(each), 0);

  const buckets = new Map();
  for (const each of matching("portico_request_duration_seconds_bucket", "success")) {
    const { le } = each[1].labels;
    const upper = le === "+Inf" ? Infinity : Number(le);
    buckets.set(upper, (buckets.get(upper) ?? 0) + growth(each));
  }
  const seconds = after.time - before.time;
  const runs = totalGrowth("portico_batch_rows_count");
  return {
    since: before.time,
    time: after.time,
    answered: totalGrowth("portico_requests_total", "success") / seconds,
    failed: totalGrowth("portico_requests_total", "failure") / seconds,
    p50: quantile(buckets, 0.5),
    p99: quantile(buckets, 0.99),
    waiting: matching("portico_queue_depth").reduce((sum, [, { value }]) => sum + value, 0),
    rows: runs > 0 ? totalGrowth("portico_batch_rows_sum") / runs : null,
  };
}
