//! Spans for OpenTelemetry. Like the log, they hold no token, query, code or text of a policy's.

use axum::http::HeaderMap;
use opentelemetry::global::{self, BoxedSpan};
use opentelemetry::propagation::{Extractor, TextMapPropagator};
use opentelemetry::trace::{Span, SpanKind, Status, TraceContextExt, Tracer};
use opentelemetry::{Context, KeyValue};
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;

const NAME: &str = "codegrep";
const ENDPOINTS: [&str; 2] = ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"];

/// Exports spans if the usual variables say where to. It must be called outside a runtime.
pub(crate) fn start() -> anyhow::Result<Option<SdkTracerProvider>> {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if !ENDPOINTS.into_iter().any(is_set) {
        return Ok(None);
    }
    let mut resource = Resource::builder();
    if !is_set("OTEL_SERVICE_NAME") {
        resource = resource.with_service_name(NAME);
    }
    let provider = SdkTracerProvider::builder()
        .with_batch_exporter(SpanExporter::builder().with_http().build()?)
        .with_resource(resource.build())
        .build();
    global::set_tracer_provider(provider.clone());
    Ok(Some(provider))
}

/// A child of the client's `traceparent`, if it sent one.
pub(crate) fn request(method: &str, route: &str, headers: &HeaderMap) -> Context {
    let parent = TraceContextPropagator::new().extract(&Headers(headers));
    let tracer = global::tracer(NAME);
    let facts = [("http.request.method", method), ("http.route", route)];
    let span = (tracer.span_builder(format!("{method} {route}")).with_kind(SpanKind::Server))
        .with_attributes(facts.map(|(key, value)| KeyValue::new(key, value.to_owned())));
    parent.with_span(span.start_with_context(&tracer, &parent))
}

pub(crate) fn end_request(context: &Context, tenant: &str, status: u16) {
    let span = context.span();
    span.set_attribute(KeyValue::new("codegrep.tenant", tenant.to_owned()));
    span.set_attribute(KeyValue::new("http.response.status_code", i64::from(status)));
    if status >= 500 {
        span.set_status(Status::error(""));
    }
    span.end();
}

pub(crate) fn search(parent: &Context) -> BoxedSpan {
    global::tracer(NAME).start_with_context("search", parent)
}

pub(crate) fn end_search<const N: usize>(
    mut span: BoxedSpan,
    facts: [(&str, &str); N],
    has_failed: bool,
) {
    for (key, value) in facts {
        span.set_attribute(KeyValue::new(format!("{NAME}.{key}"), value.to_owned()));
    }
    if has_failed {
        span.set_status(Status::error(""));
    }
}

struct Headers<'a>(&'a HeaderMap);

impl Extractor for Headers<'_> {
    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.to_str().ok()
    }

    fn keys(&self) -> Vec<&str> {
        self.0.keys().map(|key| key.as_str()).collect()
    }
}
