//! The embedder and its cache.

use std::path::{Path, PathBuf};

use codegrep::model::Embedder;
use codegrep::support::local::TextEmbedder;

use super::{REFERENCE, assert_close, copy_of, model, runtime, settings};
use crate::support::Folder;

fn embedder(folder: &Path, cache: Option<&Path>) -> TextEmbedder {
    TextEmbedder::load(&runtime(), folder, &settings(), cache).unwrap()
}

/// Embeds each text of the reference three times over, in one call.
async fn assert_matches_reference(embedder: &TextEmbedder) {
    let cases = || REFERENCE.embeddings.iter().cycle().take(3 * REFERENCE.embeddings.len());
    let vectors = embedder.embed(cases().map(|(text, _)| text.clone()).collect()).await.unwrap();
    assert_eq!(vectors.len(), cases().count());
    for (vector, (_, expected)) in vectors.iter().zip(cases()) {
        assert_close(vector, expected, 1e-4);
    }
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[tokio::test]
async fn batches_give_the_vectors_of_texts_run_alone() {
    let embedder = embedder(&model("minilm"), None);
    assert_matches_reference(&embedder).await;
    assert_eq!(embedder.embed(Vec::new()).await, Ok(Vec::new()));

    let texts: Vec<String> = (0..40).map(|count| "word ".repeat(count * 3)).collect();
    let together = embedder.embed(texts.clone()).await.unwrap();
    for index in [0, 13, 39] {
        let alone = embedder.embed(vec![texts[index].clone()]).await.unwrap();
        assert_close(&together[index], &alone[0], 1e-4);
    }
}

#[tokio::test]
async fn the_cache_is_read_and_survives_sharing_damage_and_deletion() {
    let cache = Folder::new();
    let [first, second] = [(); 2].map(|()| embedder(&model("minilm"), Some(cache.path())));
    tokio::join!(assert_matches_reference(&first), assert_matches_reference(&second));
    let mut stored = files(cache.path());
    stored.retain(|file| !file.ends_with("loaded"));
    assert_eq!(stored.len(), REFERENCE.embeddings.len());

    // With one vector in every file, every text gets that vector.
    let one = std::fs::read(&stored[0]).unwrap();
    stored.iter().for_each(|file| std::fs::write(file, &one).unwrap());
    let texts = REFERENCE.embeddings.iter().map(|(text, _)| text.clone()).collect();
    let vectors = second.embed(texts).await.unwrap();
    assert!(vectors.iter().all(|vector| *vector == vectors[0]));

    stored.iter().for_each(|file| std::fs::write(file, &one[4..]).unwrap());
    assert_matches_reference(&first).await;
    std::fs::remove_dir_all(cache.path().join("vectors")).unwrap();
    cache.write("vectors", "a file, so that nothing can be stored");
    assert_matches_reference(&first).await;
}

#[tokio::test]
async fn pooling_and_length_come_from_the_models_files() {
    let folder = copy_of("minilm");
    std::fs::copy(model("minilm/onnx/model.onnx"), folder.path().join("model.onnx")).unwrap();
    folder.write("1_Pooling/config.json", r#"{"pooling_mode_cls_token": true}"#);
    folder.write("sentence_bert_config.json", r#"{"max_seq_length": 8}"#);
    let (text, mean) = &REFERENCE.embeddings[0];
    let texts = [text, "a b c d e f one", "a b c d e f two", "a b c d e two"].map(String::from);
    let vectors = embedder(folder.path(), None).embed(texts.into()).await.unwrap();
    let similarity: f32 = vectors[0].iter().zip(mean).map(|(a, b)| a * b).sum();
    assert!((0.2..0.95).contains(&similarity), "{similarity}");
    assert_close(&vectors[1], &vectors[2], 1e-5);
    assert_ne!(vectors[2], vectors[3]);

    folder.write("1_Pooling/config.json", r#"{"pooling_mode_max_tokens": true}"#);
    let error = TextEmbedder::load(&runtime(), folder.path(), &settings(), None).err().unwrap();
    assert!(error.to_string().contains("only mean, cls and last-token"), "{error}");
}
