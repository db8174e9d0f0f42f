//! Runs a built-in policy for another, out of that one's budgets.

use std::mem::swap;

use codegrep_core::{CallError, CallErrorKind, Draft, Error, ErrorKind};

use crate::Instance;
use crate::state::State;

/// An instance that holds its caller's budgets. It gives them back however it ends, even at the
/// deadline, so that the answer's usage is whole.
struct Nested<'a> {
    caller: &'a mut State,
    instance: Instance,
}

impl State {
    /// The caller can go on after a failure that is put in words, but not after a broken limit.
    pub(crate) async fn run_nested(
        &mut self,
        name: &str,
    ) -> Result<Result<Draft, CallError>, Error> {
        let component = match self.services.built_in(name).await {
            Ok(component) => component,
            Err(error) => return Ok(Err(error)),
        };
        let mut instance = Instance::new(&component, self.job.clone(), self.services.clone());
        (instance.state().is_nested, instance.state().memory) = (true, self.memory.rest());
        let mut nested = Nested { caller: self, instance };
        nested.trade_budgets();
        match nested.instance.find().await {
            Err(error) if matches!(error.kind(), ErrorKind::PolicyFailed | ErrorKind::Model) => {
                Ok(Err(CallError::new(CallErrorKind::Other, error.to_string())))
            }
            ended => ended.map(Ok),
        }
    }
}

impl Nested<'_> {
    fn trade_budgets(&mut self) {
        let (outer, inner) = (&mut *self.caller, self.instance.state());
        swap(&mut outer.spent, &mut inner.spent);
        swap(&mut outer.output, &mut inner.output);
        swap(&mut outer.seeds, &mut inner.seeds);
        swap(&mut outer.unread_settings, &mut inner.unread_settings);
        swap(&mut outer.warnings, &mut inner.warnings);
        swap(&mut outer.model_failure, &mut inner.model_failure);
    }
}

impl Drop for Nested<'_> {
    fn drop(&mut self) {
        self.trade_budgets();
    }
}
