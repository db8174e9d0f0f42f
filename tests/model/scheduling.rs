//! The KV cache and the queue. Work is counted in tokens, never timed.

use std::time::Duration;

use codegrep::model::LanguageModel;
use codegrep::support::local::{Completion, Engine, Settings};
use futures::future::join_all;

use super::{
    REFERENCE, assert_close, copy_of, engine, load, model, prompt, question, settings, tokens,
};

fn filler(seed: u32, count: u32) -> Vec<u32> {
    (0..count).map(|at| (at * at / 7 + at * 31 + seed * 17) % 251).collect()
}

fn with_room_for(kv_tokens: usize) -> Engine {
    load(&model("qwen3"), &Settings { kv_tokens, ..settings() })
}

async fn complete(engine: &Engine, prompt: &[u32], count: usize) -> Completion {
    engine.sequence().complete(prompt, count).await.unwrap()
}

/// Checks the last step of a completion against one run over all its tokens, with no cache.
async fn assert_plain(name: &str, prompt: &[u32], completion: &Completion) {
    let plain =
        load(&model(name), &Settings { prefill_chunk: std::num::NonZeroUsize::MAX, ..settings() });
    let (_, earlier) = completion.tokens.split_last().unwrap();
    let expected = complete(&plain, &[prompt, earlier].concat(), 1).await;
    let tolerance = if name == "qwen3" { 1e-3 } else { 0.1 };
    assert_close(&completion.last_logits, &expected.last_logits, tolerance);
}

#[tokio::test]
async fn a_turn_prefills_only_its_new_tokens() {
    let engine = engine("qwen3");
    let mut conversation = engine.start(REFERENCE.tools.clone());
    for (number, turn) in REFERENCE.qwen3.iter().enumerate() {
        let before = engine.work().prefilled_tokens;
        let reply = conversation.generate(prompt(&turn.messages, 8)).await.unwrap();
        // The last token of a reply is picked, but not run until the next turn.
        let expected = reply.prompt_tokens as usize + number.min(1);
        assert_eq!(engine.work().prefilled_tokens - before, expected);
    }
}

#[tokio::test]
async fn a_model_with_many_heads_takes_a_prompt_in_chunks_whose_scores_fit() {
    let (folder, prompt) = (copy_of("qwen3"), filler(0, 160));
    let config = std::fs::read_to_string(model("qwen3").join("genai_config.json")).unwrap();
    let mut config: serde_json::Value = serde_json::from_str(&config).unwrap();
    // In a row of 1,024 places, a token then has 16 MiB of scores.
    config["model"]["decoder"]["num_attention_heads"] = 4096.into();
    folder.write("genai_config.json", config.to_string());
    for (engine, steps) in [(engine("qwen3"), 1), (load(folder.path(), &settings()), 10)] {
        assert_plain("qwen3", &prompt, &complete(&engine, &prompt, 2).await).await;
        assert_eq!(engine.work().prefill_steps, steps);
    }
}

#[tokio::test]
async fn a_prefix_is_shared_within_a_tenant_and_never_between_two() {
    let engine = engine("qwen3");
    let ending = |last: u32| [filler(0, 300), vec![last; 10]].concat();
    let mut first = engine.for_tenant("a").sequence();
    first.complete(&ending(300), 4).await.unwrap();
    for (tenant, last, prefilled) in
        [("a", 301, 10), ("a", 302, 10), ("b", 300, 310), ("b", 300, 1)]
    {
        let before = engine.work().prefilled_tokens;
        let completion = complete(&engine.for_tenant(tenant), &ending(last), 4).await;
        assert_eq!(engine.work().prefilled_tokens - before, prefilled);
        assert_plain("qwen3", &ending(last), &completion).await;
    }
}

#[tokio::test]
async fn prompts_that_arrive_together_are_run_once_and_decoded_as_a_batch() {
    let (engine, prompt) = (engine("qwen3"), filler(0, 1500));
    let completions = join_all([(); 4].map(|()| complete(&engine, &prompt, 400))).await;
    let work = engine.work();
    assert_eq!((work.prefilled_tokens, work.decoded_tokens), (1500 + 3, 4 * 399));
    assert!(work.decode_steps < 2 * 399, "{work:?}");
    assert_plain("qwen3", &prompt, &completions[3]).await;
}

#[tokio::test]
async fn uneven_requests_agree_with_plain_runs_whatever_the_precision_and_the_room() {
    // Rows end out of order, and the long prompt makes the cache grow under running jobs.
    let sizes = [(20, 90), (1, 5), (300, 60), (7, 2), (1200, 30), (64, 1), (2, 70)];
    let requests = sizes.map(|(length, count)| (filler(length, length), count));
    for (name, kv_tokens) in
        [("qwen3", usize::MAX), ("qwen3", 1230), ("qwen3-fp16", 9000), ("qwen3-int4", 9000)]
    {
        let engine = load(&model(name), &Settings { kv_tokens, ..settings() });
        let all = requests.iter().map(|(prompt, count)| complete(&engine, prompt, *count));
        for (completion, (prompt, count)) in join_all(all).await.iter().zip(&requests) {
            assert_eq!(completion.tokens.len(), *count);
            assert_plain(name, prompt, completion).await;
        }
    }
}

#[tokio::test]
async fn idle_conversations_give_up_their_memory_and_go_on_later() {
    let engine = with_room_for(256);
    let episode = async |seed: u32| {
        let (mut sequence, mut tokens) = (engine.sequence(), Vec::new());
        for turn in 0..3 {
            tokens.extend(filler(seed + turn, 60));
            let completion = sequence.complete(&tokens, 10).await.unwrap();
            if turn == 2 && seed.is_multiple_of(8) {
                assert_plain("qwen3", &tokens, &completion).await;
            }
            tokens.extend(completion.tokens);
        }
        sequence
    };
    // They are more than a batch, and none ends its conversation before all are done.
    assert_eq!(join_all((0..24).map(episode)).await.len(), 24);
}

#[tokio::test]
async fn cancelling_frees_the_whole_cache_for_the_next_request() {
    let engine = with_room_for(40_000);
    for (prompt, count) in [(filler(0, 10), 39_990), (filler(1, 39_990), 10)] {
        let before = engine.work();
        let started = async {
            while engine.work() == before {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        };
        let waiting = filler(2, 30_000);
        tokio::select! {
            biased;
            _ = complete(&engine, &prompt, count) => panic!("it ended before it was cancelled"),
            _ = complete(&engine, &waiting, 1) => panic!("there was no room for it"),
            () = started => {}
        }
        let next = filler(3, 20);
        assert_plain("qwen3", &next, &complete(&engine, &next, 5).await).await;
        let after = engine.work();
        let done = after.prefilled_tokens + after.decoded_tokens;
        assert!(done - before.prefilled_tokens - before.decoded_tokens < 20_000, "{after:?}");
    }
}

#[tokio::test]
async fn a_run_that_fails_spoils_no_other() {
    let (engine, prompt) = (engine("qwen3"), filler(0, 30));
    let mut broken = engine.sequence();
    let (good, bad) =
        tokio::join!(complete(&engine, &prompt, 50), broken.complete(&[1, 999_999], 5));
    assert!(bad.unwrap_err().message.contains("the model failed to run"));
    assert_plain("qwen3", &prompt, &good).await;
}

#[tokio::test]
async fn drafting_saves_steps_and_changes_no_token_of_a_greedy_or_a_sampled_reply() {
    let [drafted, plain] =
        [true, false].map(|drafts| load(&model("smollm2"), &Settings { drafts, ..settings() }));
    let text = "Repeat exactly: src/parser/tokens.py, src/parser/grammar.py, tests/test_tokens.py";
    for temperature in [0.0, 0.7] {
        let mut asked = question(text, 32);
        asked.options.temperature = temperature;
        let ours = drafted.start(Vec::new()).generate(asked.clone()).await.unwrap();
        let expected = plain.start(Vec::new()).generate(asked).await.unwrap();
        let (ours, expected) = (tokens(&ours), tokens(&expected));
        assert_eq!(ours.completion, expected.completion);
        assert_close(&ours.log_probabilities, &expected.log_probabilities, 1e-3);
    }
    let (ours, expected) = (drafted.work(), plain.work());
    assert_eq!(ours.decoded_tokens, expected.decoded_tokens);
    assert!(ours.decode_steps < expected.decode_steps, "{ours:?} {expected:?}");
}

#[tokio::test]
async fn a_draft_ends_with_the_reply_s_limit_and_a_wrong_one_leaves_no_trace() {
    let engine = engine("qwen3");
    let repeating = [filler(0, 9), filler(0, 9), filler(0, 9)].concat();
    for count in [1, 2, 3, 40] {
        let completion = complete(&engine, &repeating, count).await;
        assert_eq!(completion.tokens.len(), count);
        assert_plain("qwen3", &repeating, &completion).await;
    }
}

#[tokio::test]
async fn a_graph_of_the_first_release_gives_the_same_tokens_without_drafts() {
    let (old, repeating) = (engine("qwen3-v1"), [filler(0, 9), filler(0, 9)].concat());
    let expected = complete(&engine("qwen3"), &repeating, 20).await;
    assert_eq!(complete(&old, &repeating, 20).await.tokens, expected.tokens);
    assert_eq!(old.work().decode_steps, 19);
}
