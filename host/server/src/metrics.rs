//! What Prometheus reads. No label's value comes from a request, and each series belongs to a tenant
//! or a version and ends with it, so they are bounded.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use codegrep::PolicyId;
use codegrep::support::system::lock;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use serde::Serialize;

use crate::roster::Roster;

pub(crate) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels = Vec<(&'static str, String)>;

pub(crate) struct TenantMetrics {
    requests: Counters,
    searches: Counters,
    search_seconds: Histogram,
    pub(crate) queue_seconds: Histogram,
    pub(crate) running: Gauge,
    pub(crate) waiting: Gauge,
    pub(crate) model_tokens: Counter,
    pub(crate) policy_swaps: Counter,
    pub(crate) policy_failures: Counter,
}

/// Those of one version of a stored policy.
pub(crate) struct VersionMetrics {
    id: PolicyId,
    runs: Counters,
    seconds: Histogram,
    total_seconds: Mutex<f64>,
    /// The runs in shadow that put the same file first as the serving version.
    pub(crate) agreements: Counter,
}

/// The same, for the tenant.
#[derive(Serialize, utoipa::ToSchema)]
pub(crate) struct VersionCounts {
    digest: String,
    /// Runs, by their status or their error's kind.
    outcomes: BTreeMap<String, u64>,
    /// The time of all those runs.
    seconds: f64,
    /// The runs in shadow that put the same file first as the serving version.
    agreements: u64,
}

#[derive(Default)]
struct Counters(Mutex<BTreeMap<Labels, Counter>>);

/// Adds one to a gauge for as long as it lives.
pub(crate) struct Counted(Gauge);

struct Scrape {
    roster: Arc<Roster>,
    of_nobody: Arc<TenantMetrics>,
}

pub(crate) fn text(
    roster: Arc<Roster>,
    of_nobody: Arc<TenantMetrics>,
) -> Result<String, fmt::Error> {
    let (mut text, mut registry) = (String::new(), Registry::with_prefix("codegrep"));
    registry.register_collector(Box::new(Scrape { roster, of_nobody }));
    prometheus_client::encoding::text::encode(&mut text, &registry)?;
    Ok(text)
}

impl Collector for Scrape {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        let out = &mut out;
        let members =
            || self.roster.members.values().map(|it| (vec![("tenant", it.name.to_string())], it));
        let all: Vec<_> = members().map(|(labels, member)| (labels, &member.metrics)).collect();
        let nobody = [(vec![("tenant", String::new())], &self.of_nobody)];
        let requests =
            all.iter().chain(&nobody).flat_map(|(labels, it)| it.requests.series(labels));
        family(out, "requests", "HTTP responses", requests)?;
        let searches = all.iter().flat_map(|(labels, it)| it.searches.series(labels));
        family(out, "searches", "Searches that ended", searches)?;
        family(
            out,
            "search_seconds",
            "Time that searches ran",
            each(&all, |it| &it.search_seconds),
        )?;
        family(
            out,
            "queue_seconds",
            "Time that searches waited",
            each(&all, |it| &it.queue_seconds),
        )?;
        family(out, "searches_running", "Searches that run now", each(&all, |it| &it.running))?;
        family(out, "searches_waiting", "Searches that wait now", each(&all, |it| &it.waiting))?;
        family(out, "model_tokens", "Tokens that models took", each(&all, |it| &it.model_tokens))?;
        family(out, "policy_swaps", "Versions put in service", each(&all, |it| &it.policy_swaps))?;
        family(out, "policy_failures", "Failed swaps", each(&all, |it| &it.policy_failures))?;
        let ready = members()
            .map(|(labels, it)| (labels, ConstGauge::new(i64::from(it.readiness().ready))));
        family(out, "tenant_ready", "Whether a tenant is ready", ready)?;

        let mut versions = Vec::new();
        for (labels, member) in members() {
            for it in member.running().iter().flat_map(|tenant| tenant.policies.metrics()) {
                let own = [("policy", it.id.name.clone()), ("digest", it.id.digest.clone())];
                versions.push(([&labels[..], &own].concat(), it));
            }
        }
        let runs = versions.iter().flat_map(|(labels, it)| it.runs.series(labels));
        family(out, "policy_runs", "Runs of a version that ended", runs)?;
        family(
            out,
            "policy_seconds",
            "Time that a version ran",
            each(&versions, |it| &it.seconds),
        )?;
        let help = "Runs in shadow with the serving version's first file";
        family(out, "policy_agreements", help, each(&versions, |it| &it.agreements))
    }
}

impl fmt::Debug for Scrape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Scrape")
    }
}

fn each<T, M: Clone>(all: &[(Labels, T)], pick: fn(&T) -> &M) -> impl Iterator<Item = (Labels, M)> {
    all.iter().map(move |(labels, owner)| (labels.clone(), pick(owner).clone()))
}

fn family<M: EncodeMetric>(
    out: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    series: impl Iterator<Item = (Labels, M)>,
) -> fmt::Result {
    let mut series = series.peekable();
    let Some((_, first)) = series.peek() else { return Ok(()) };
    let mut out = out.encode_descriptor(name, help, None, first.metric_type())?;
    series.try_for_each(|(labels, metric)| metric.encode(out.encode_family(&labels)?))
}

/// From half a millisecond to over four minutes.
fn times() -> Histogram {
    Histogram::new(exponential_buckets(0.0005, 2.0, 20))
}

impl Default for TenantMetrics {
    fn default() -> Self {
        Self {
            requests: Counters::default(),
            searches: Counters::default(),
            search_seconds: times(),
            queue_seconds: times(),
            running: Gauge::default(),
            waiting: Gauge::default(),
            model_tokens: Counter::default(),
            policy_swaps: Counter::default(),
            policy_failures: Counter::default(),
        }
    }
}

impl TenantMetrics {
    pub(crate) fn count_request(&self, route: &str, status: u16) {
        self.requests.count(vec![("route", route.into()), ("status", status.to_string())]);
    }

    pub(crate) fn count_search(&self, outcome: &str, seconds: f64) {
        self.searches.count(vec![("outcome", outcome.into())]);
        self.search_seconds.observe(seconds);
    }
}

impl VersionMetrics {
    pub(crate) fn of(id: &PolicyId) -> Self {
        let (runs, total_seconds, agreements) = Default::default();
        Self { id: id.clone(), runs, seconds: times(), total_seconds, agreements }
    }

    pub(crate) fn count(&self, role: &str, outcome: &str, seconds: f64) {
        self.runs.count(vec![("role", role.into()), ("outcome", outcome.into())]);
        self.seconds.observe(seconds);
        *lock(&self.total_seconds) += seconds;
    }

    pub(crate) fn counts(&self) -> VersionCounts {
        let mut outcomes = BTreeMap::new();
        for (labels, runs) in lock(&self.runs.0).iter() {
            *outcomes.entry(labels[1].1.clone()).or_default() += runs.get();
        }
        let (digest, seconds) = (self.id.digest.clone(), *lock(&self.total_seconds));
        VersionCounts { digest, outcomes, seconds, agreements: self.agreements.get() }
    }
}

impl Counters {
    fn count(&self, labels: Labels) {
        lock(&self.0).entry(labels).or_default().inc();
    }

    fn series(&self, of_owner: &Labels) -> Vec<(Labels, Counter)> {
        let labelled =
            |(own, counter): (&Labels, &Counter)| ([&of_owner[..], own].concat(), counter.clone());
        lock(&self.0).iter().map(labelled).collect()
    }
}

impl Counted {
    pub(crate) fn by(gauge: &Gauge) -> Self {
        gauge.inc();
        Self(gauge.clone())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.dec();
    }
}
