//! The back ends that an embedder gets from the `codegrep` crate alone.

use std::fs;
use std::sync::Arc;

use codegrep::model::{Embedder, Server, async_trait};
use codegrep::{Answer, CallError, Engine, EngineBuilder, Request};

use crate::support::{Folder, checkout, scratch};

async fn search(builder: EngineBuilder) -> Answer {
    let repo = Folder::with(&[
        ("colour.py", "def paint(wall):\n    wall.colour = 'green'\n"),
        ("login.py", "def sign_in(user, password):\n    return user.password == password\n"),
    ]);
    let engine = builder.cache(Some(scratch("cache").join("codegrep"))).build().unwrap();
    let dense = engine.load("dense").await.unwrap();
    engine.find(&dense, Request::new("a wrong password is accepted", repo.path())).await.unwrap()
}

#[tokio::test]
async fn an_embedder_of_ones_own_ranks_the_files() {
    struct Passwords;

    #[async_trait]
    impl Embedder for Passwords {
        async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, CallError> {
            let vector =
                |text: &String| if text.contains("password") { [1., 0.] } else { [0., 1.] };
            Ok(texts.iter().map(vector).map(Vec::from).collect())
        }
    }

    let answer = search(Engine::builder().embedder(Arc::new(Passwords))).await;
    assert_eq!(answer.files[0].path, "login.py");
}

#[test]
fn a_server_is_a_language_model() {
    let server = Server::new("http://127.0.0.1:8000/v1", None).unwrap();
    let engine = Engine::builder().model(Arc::new(server)).build().unwrap();
    assert_eq!(engine.limits().turns, 64);
}

#[test]
fn the_page_shows_the_example() {
    let read = |path| fs::read_to_string(checkout(path)).unwrap();
    assert!(read("docs/embed/library.md").contains(&read("host/codegrep/examples/find.rs")));
}

#[cfg(feature = "onnx")]
mod onnx {
    use std::num::NonZeroUsize;

    use codegrep::ErrorKind;
    use codegrep::model::{Device, Local, Message, Prompt, Role};

    use super::*;
    use crate::support::installed;

    fn local(name: &str) -> Local {
        Local::new(installed("models").join(name))
            .runtime(crate::model::library())
            .device(Device::Cpu)
            .threads(NonZeroUsize::MIN)
            .kv_bytes(64 << 20)
            .cache(None)
    }

    #[tokio::test]
    async fn a_local_embedding_model_ranks_the_files() {
        let embedder = local("minilm").embedder().await.unwrap();
        assert_eq!(search(Engine::builder().embedder(embedder)).await.files[0].path, "login.py");
    }

    #[tokio::test]
    async fn a_local_language_model_generates() {
        let mut prompt = Prompt::default();
        prompt.messages.push(Message::new(Role::User, "Hello"));
        (prompt.options.max_tokens, prompt.token_budget) = (2, 1000);
        let model = local("qwen3").language_model().await.unwrap();
        let reply = model.start(Vec::new()).generate(prompt).await.unwrap();
        assert!(reply.prompt_tokens > 0 && (1..=2).contains(&reply.completion_tokens));
    }

    #[tokio::test]
    async fn a_missing_model_or_one_of_the_wrong_kind_is_an_error() {
        for (error, cause) in [
            (local("minilm").language_model().await.err(), "not a language model"),
            (local("qwen3").embedder().await.err(), "not an embedding model"),
            (local("missing").embedder().await.err(), "neither a folder nor"),
        ] {
            let error = error.unwrap();
            assert!(
                error.kind() == ErrorKind::Model && error.to_string().contains(cause),
                "{error}"
            );
        }
    }
}
