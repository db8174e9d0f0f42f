//! The engine against transformers.

use std::num::NonZeroUsize;

use codegrep::model::{LanguageModel, StopReason};
use codegrep::support::local::{Engine, Settings};

use super::{REFERENCE, Turn, assert_close, engine, load, model, prompt, settings, tokens};

async fn follows(engine: &Engine, turns: &[Turn]) {
    let mut conversation = engine.start(REFERENCE.tools.clone());
    for turn in turns {
        let asked = prompt(&turn.messages, REFERENCE.max_tokens);
        let reply = conversation.generate(asked).await.unwrap();
        let (actual, expected) = (tokens(&reply), &turn.tokens);
        assert_eq!(actual.prompt, expected.prompt);
        assert_eq!(actual.completion, expected.completion);
        assert_close(&actual.log_probabilities, &expected.log_probabilities, 1e-3);
        assert_eq!((&reply.text, &reply.stop), (&turn.text, &turn.stop));
        assert_eq!(reply.prompt_tokens as usize, expected.prompt.len());
        assert_eq!(reply.completion_tokens as usize, expected.completion.len());
    }
}

#[tokio::test]
async fn smollm2_gives_the_greedy_tokens_of_transformers_over_turns_with_tool_results() {
    let (_, followed) = REFERENCE.smollm2.split_last().unwrap();
    for stop in [StopReason::End, StopReason::Length] {
        assert!(followed.iter().any(|turn| turn.stop == stop), "no turn follows {stop:?}");
    }
    follows(&engine("smollm2"), &REFERENCE.smollm2).await;
}

#[tokio::test]
async fn qwen3_gives_them_in_chunks_of_any_size_and_in_a_batch() {
    for chunk in [1, 7, 512, usize::MAX] {
        let prefill_chunk = NonZeroUsize::new(chunk).unwrap();
        let engine = load(&model("qwen3"), &Settings { prefill_chunk, ..settings() });
        follows(&engine, &REFERENCE.qwen3).await;
        let other = engine.for_tenant("other");
        let all = [&engine, &other, &engine].map(|engine| follows(engine, &REFERENCE.qwen3));
        futures::future::join_all(all).await;
    }
}

#[tokio::test]
async fn a_checkpoint_with_yarn_stays_near_transformers() {
    let expected = &REFERENCE.qwen3_yarn[0].tokens;
    assert_ne!(expected.completion, REFERENCE.qwen3[0].tokens.completion);
    let (engine, count) = (engine("qwen3-yarn"), expected.completion.len());
    let actual = engine.sequence().complete(&expected.prompt, count).await.unwrap();
    assert_eq!(actual.tokens, expected.completion);
    // Only transformers rounds the ends of YaRN's ramp.
    assert_close(&actual.log_probabilities, &expected.log_probabilities, 0.1);
}

#[tokio::test]
async fn prompts_are_rendered_as_transformers_renders_them() {
    let engine = engine("qwen3");
    assert_eq!(REFERENCE.renderings.len(), 12);
    for rendering in &REFERENCE.renderings {
        let tools = if rendering.with_tools { REFERENCE.tools.clone() } else { Vec::new() };
        let mut asked = prompt(&rendering.messages, 1);
        asked.options.thinking = rendering.thinking;
        let reply = engine.start(tools).generate(asked).await.unwrap();
        assert_eq!(tokens(&reply).prompt, rendering.tokens);
    }
}

#[tokio::test]
async fn fp16_and_int4_graphs_stay_near_fp32() {
    let prompt = &REFERENCE.qwen3[0].tokens.prompt;
    let exact = engine("qwen3");
    for (name, tolerance) in [("qwen3-fp16", 0.02), ("qwen3-int4", 0.6)] {
        let rounded = engine(name).sequence().complete(prompt, 8).await.unwrap();
        let so_far = [prompt, &rounded.tokens[..7]].concat();
        let expected = exact.sequence().complete(&so_far, 1).await.unwrap().last_logits;
        let error: f32 =
            expected.iter().zip(&rounded.last_logits).map(|(a, b)| (a - b).powi(2)).sum();
        let difference = (error / expected.iter().map(|a| a * a).sum::<f32>()).sqrt();
        // Unrelated logits differ by 1.4.
        assert!(difference > 0.0 && difference < tolerance, "{name}: {difference}");
    }
}
