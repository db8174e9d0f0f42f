use std::sync::Arc;

use codegrep_core::{Draft, Error, ErrorKind, Usage};
use wasmtime::{Store, UpdateDeadline};

use crate::component::Component;
use crate::failure::{self, shortened};
use crate::imports::RequestHandle;
use crate::job::Job;
use crate::services::Services;
use crate::state::State;

/// After this many, a policy also offers its core to other threads at each slice. The system would
/// make a short request wait longer than that for it.
const SLICES_OF_A_SHORT_RUN: u32 = 25;

/// One run of a policy, with memory of its own.
pub struct Instance {
    component: Component,
    store: Store<State>,
}

impl Instance {
    pub fn new(component: &Component, job: Job, services: Arc<dyn Services>) -> Self {
        let (call_bytes, handles) = (job.limits.call_bytes, job.limits.handles);
        let mut store = Store::new(component.linked.engine(), State::new(job, services));
        store.limiter(|state| &mut state.memory);
        store.set_hostcall_fuel(call_bytes);
        store.set_max_component_handles(handles);
        let mut slices = 0_u32;
        store.epoch_deadline_callback(move |_| {
            slices = slices.saturating_add(1);
            if slices > SLICES_OF_A_SHORT_RUN {
                std::thread::yield_now();
            }
            // Tokio's own yield also lets timers fire, so the caller's deadline is seen.
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        store.set_epoch_deadline(1);
        Self { component: component.clone(), store }
    }

    pub(crate) fn state(&mut self) -> &mut State {
        self.store.data_mut()
    }

    /// Runs the policy to its answer. Call it once.
    pub async fn find(&mut self) -> Result<Draft, Error> {
        let _ticking = self.component.ticker.ticking();
        match self.call().await {
            Ok(Ok(draft)) => {
                self.store.data_mut().warn_of_unread_settings();
                Ok(draft)
            }
            Ok(Err(message)) => Err(match &self.store.data().model_failure {
                Some(cause) => Error::new(ErrorKind::Model, cause),
                None => Error::new(
                    ErrorKind::PolicyFailed,
                    format!("the policy failed: {}", shortened(&message)),
                ),
            }),
            Err(trap) => Err(failure::name(&trap, self.store.data())),
        }
    }

    async fn call(&mut self) -> wasmtime::Result<Result<Draft, String>> {
        let policy = self.component.linked.instantiate_async(&mut self.store).await?;
        let request = self.store.data_mut().table.push(RequestHandle)?;
        Ok(match policy.call_find(&mut self.store, request).await? {
            Ok(answer) => Ok(self.store.data_mut().table.delete(answer)?),
            Err(message) => Err(message),
        })
    }

    /// Ends the instance, however far it got. Gives what it used, except time, and what went wrong
    /// without ending the run.
    pub fn finish(mut self) -> (Usage, Vec<String>) {
        let state = self.store.data_mut();
        state.output.finish();
        let ended = (state.spent.usage(), std::mem::take(&mut state.warnings));
        // Conversations end now, but the answer need not wait while the memory is freed.
        drop(std::mem::take(&mut state.table));
        tokio::task::spawn_blocking(move || drop(self));
        ended
    }
}
