use codegrep_core::{Capability, Draft, Error, ErrorKind};
use wasmtime::Result;
use wasmtime::component::Resource;

use super::answer::size_of_draft;
use super::wit::run;
use super::{Answered, RequestHandle};
use crate::failure::shortened;
use crate::state::State;

type Request = Resource<RequestHandle>;

impl run::Host for State {
    fn report_panic(&mut self, message: String) -> Result<()> {
        self.panic = Some(shortened(&message).into_owned());
        Ok(())
    }
}

impl run::HostRequest for State {
    fn query(&mut self, _: Request) -> Result<String> {
        Ok(self.job.query.clone())
    }

    fn setting(&mut self, _: Request, name: String) -> Result<Option<String>> {
        self.unread_settings.remove(&name);
        Ok(self.job.settings.get(&name).cloned())
    }

    fn granted(&mut self, _: Request, capability: String) -> Result<bool> {
        Ok(self.job.grants.iter().copied().map(Capability::name).any(|name| name == capability))
    }

    fn turns_left(&mut self, _: Request) -> Result<u32> {
        Ok(self.job.limits.turns - self.spent.batches)
    }

    fn calls_per_turn(&mut self, _: Request) -> Result<u32> {
        Ok(self.job.limits.calls_per_turn)
    }

    fn tokens_left(&mut self, _: Request) -> Result<u32> {
        Ok(State::tokens_left(self))
    }

    async fn run_built_in(&mut self, _: Request, name: String) -> Answered<Resource<Draft>> {
        Ok(match self.run_nested(&name).await? {
            Ok(draft) => {
                self.charge(size_of_draft(&draft))?;
                Ok(self.table.push(draft)?)
            }
            Err(error) => Err(error.into()),
        })
    }

    fn warn(&mut self, _: Request, kind: String) -> Result<()> {
        let warning = match kind.as_str() {
            "unusable-reply" => {
                "the model's reply was of no use, so the answer is given without it"
            }
            "nothing-chosen" => {
                "the model found no fitting file, so the answer is given without it"
            }
            "overruled" => "the model put another file first than the ranking did",
            _ => {
                let message = "the policy asked for a warning that this host does not know";
                return Err(Error::new(ErrorKind::InvalidAnswer, message).into());
            }
        };
        State::warn(self, warning.to_owned());
        Ok(())
    }

    fn drop(&mut self, request: Request) -> Result<()> {
        self.table.delete(request)?;
        Ok(())
    }
}
