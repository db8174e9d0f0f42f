use async_trait::async_trait;
use codegrep_core::call::{Call, CallResult};
use codegrep_core::model::Conversation;
use codegrep_core::{CallError, Draft};

use crate::Component;

/// The world outside one instance. It is asked only for what is granted and within budget.
#[async_trait]
pub trait Services: Send + Sync {
    /// Runs one turn, and gives a result for each call, in order.
    async fn run(&self, calls: Vec<Call>) -> Vec<CallResult>;

    /// Starts a conversation, just before its first prompt.
    fn converse(&self, tools: Vec<String>) -> Box<dyn Conversation>;

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, CallError>;

    /// A policy that comes with the host.
    async fn built_in(&self, name: &str) -> Result<Component, CallError>;

    fn notice(&self, notice: Notice);
}

/// Something that a policy did, and that needs no reply.
#[derive(Debug)]
pub enum Notice {
    /// A message to the log, or a line of standard output or error.
    Log(String),
    Record {
        name: String,
        json: String,
    },
    /// A call that was not run, for want of a grant or a budget.
    Refused {
        call: Call,
        error: CallError,
    },
    Provisional(Draft),
}
