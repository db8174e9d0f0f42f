//! Secrets that are known by their own shape, or by their place in an address or a header.

use std::ops::Range;

use super::values::{Bar, is_random, is_secret};
use super::{Syntax, line_after, line_before, place, until};

/// How the tokens of well-known services start. Sorted, and none starts another.
#[rustfmt::skip]
const PREFIXES: &[&str] = &[
    "ABSK", "AGE-SECRET-KEY-", "AIza", "AKCp", "ATATT", "GOCSPX-", "GR1348941", "HRKU-",
    "LTAI", "PMAK-", "SG.", "dapi", "dckr_pat_", "doo_v1_", "dop_v1_", "dor_v1_", "dp.pt.",
    "dt0c01.", "fo1_", "gho_", "ghp_", "ghr_", "ghs_", "ghu_", "github_pat_", "glc_", "glcbt-",
    "gldt-", "gloas-", "glpat-", "glptt-", "glrt-", "glsa_", "gsk_", "hf_", "hvb.", "hvs.",
    "lin_api_", "npm_", "ntn_", "ops_eyJ", "pplx-", "pscale_", "pul-", "pypi-Ag", "r8_",
    "rk_live_", "rk_test_", "rubygems_", "sbp_", "sha256~", "shpat_", "shpca_", "shppa_", "shpss_",
    "sk-", "sk_live_", "sk_test_", "sntrys_", "sntryu_", "sq0atp-", "sq0csp-", "tskey-", "whsec_",
    "xai-", "xapp-", "xkeysib-", "xoxa-", "xoxb-", "xoxe-", "xoxp-", "xoxr-", "xoxs-", "ya29.",
];
/// Whoever has one of these addresses can post to it.
const WEBHOOKS: &[&str] = &[
    "hooks.slack.com/services/",
    "hooks.slack.com/workflows/",
    "discord.com/api/webhooks/",
    "discordapp.com/api/webhooks/",
    ".webhook.office.com/webhookb2/",
    "api.telegram.org/bot",
];
/// Any run of twice this length, less one, covers a whole aligned block.
const BLOCK: usize = 16;

fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_' | b'~')
}

/// Long names are far commoner than tokens, and have separators but no digit. Written so that it
/// compiles to a few vector instructions: a branch on each byte would cost as much as a whole scan.
fn may_be_in_token(block: &[u8; BLOCK]) -> bool {
    let any = |class: fn(u8) -> bool| block.iter().fold(false, |any, &byte| any | class(byte));
    let is_no_letter = |byte: u8| (byte | 0x20).wrapping_sub(b'a') >= 26;
    // Spaces, quotes and commas all sort before `-`.
    !any(|byte| byte < b'-') & (any(|byte| byte.wrapping_sub(b'0') < 10) | !any(is_no_letter))
}

fn is_token_char(c: char) -> bool {
    u8::try_from(c).is_ok_and(is_token_byte)
}

/// The tokens among the long runs of letters and digits.
pub(super) fn in_long_runs(text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let (mut found, mut done) = (Vec::new(), 0);
    for (number, block) in bytes.as_chunks::<BLOCK>().0.iter().enumerate() {
        let at = number * BLOCK;
        if !may_be_in_token(block) || at < done || !block.iter().all(|&it| is_token_byte(it)) {
            continue;
        }
        let is_part = |byte: &&u8| is_token_byte(**byte);
        let start = at - bytes[done..at].iter().rev().take_while(is_part).count();
        done = at + bytes[at..].iter().take_while(is_part).count();
        // The `n` of an escaped line break, or a shell's `:-`, is no part of what follows.
        let is_led = bytes[..start].ends_with(b"\\") || bytes[start] == b'-';
        if let Some(token) = starting(text, start + usize::from(is_led)) {
            done = done.max(token.end);
            found.push(token);
        }
    }
    found
}

/// The token that starts at `at`, if one does.
pub(super) fn starting(text: &str, at: usize) -> Option<Range<usize>> {
    let rest = &text[at..];
    let run = || until(line_after(rest, 0), |c| !is_token_char(c));
    if rest.starts_with("AKIA") || rest.starts_with("ASIA") {
        let id = until(run(), |c| !c.is_ascii_alphanumeric());
        let stands_alone = !text.as_bytes()[..at].last().is_some_and(u8::is_ascii_alphanumeric);
        let is_id = stands_alone && id.len() == 20 && !id.contains(char::is_lowercase);
        return is_id.then(|| place(text, id));
    }
    let is_token = if rest.starts_with("eyJ") {
        // A JSON Web Token.
        run().contains(".ey")
    } else {
        let is_up_to = |prefix: &&str| prefix.bytes().le(rest.bytes());
        let last_up_to = PREFIXES.partition_point(is_up_to).checked_sub(1)?;
        let prefix = Some(PREFIXES[last_up_to]).filter(|prefix| rest.starts_with(prefix))?;
        let body = &run()[prefix.len()..];
        body.split(['_', '-', '.']).any(|part| part.len() >= 20) || is_random(body)
    };
    let token = || until(rest, |c| !is_token_char(c) && !"+/=".contains(c)).trim_end_matches('.');
    is_token.then(|| place(text, token()))
}

/// The password, or the secret path, of the address whose host part starts at `at`.
pub(super) fn in_url(text: &str, at: usize) -> Option<Range<usize>> {
    let ends = |c| matches!(c, ' ' | '\t' | '"' | '\'' | '`' | '<' | '>' | '\\');
    let address = until(line_after(text, at), ends);
    if address.contains("hook") || address.contains("/bot") {
        let mut paths = WEBHOOKS.iter().filter_map(|hook| Some(address.split_once(hook)?.1));
        if let Some(path) = paths.find(|path| path.len() >= 24 && !path.contains('{')) {
            return Some(place(text, path.trim_end_matches([')', ',', '.'])));
        }
    }
    // People leave `@`, `#` and `/` unescaped in passwords.
    let first_at = address.find('@')?;
    let end = first_at + until(&address[first_at..], |c| "?,".contains(c)).rfind('@')?;
    let (user, password) = address[..end].split_once(':').unwrap_or((&address[..end], ""));
    let is_port = password.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    if user.contains(['/', '?', '#']) || is_port {
        return None;
    }
    if is_random(user) {
        return Some(place(text, &address[..end]));
    }
    is_secret(password, Bar::Literal, Syntax::Settings).then(|| place(text, password))
}

/// What follows `Bearer`, `Basic`, or curl's `--user NAME:`.
pub(super) fn in_login(text: &str, anchor: Range<usize>) -> Option<Range<usize>> {
    let rest = line_after(text, anchor.end).trim_start_matches(['"', '\'']);
    let word = until(rest, |c| c.is_whitespace() || "\"'`<\\,;)".contains(c));
    let before = line_before(text, anchor.start);
    let (secret, bar) = if text[anchor].contains('-') {
        let bar = if before.contains("curl") { Bar::Literal } else { Bar::Opaque };
        (word.split_once(':')?.1, bar)
    } else if !before.to_ascii_lowercase().contains("authorization") {
        (word, Bar::Random)
    } else {
        (
            word,
            if word.chars().skip(1).any(char::is_uppercase) { Bar::Literal } else { Bar::Opaque },
        )
    };
    is_secret(secret, bar, Syntax::Code).then(|| place(text, secret))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_prefixes_can_be_searched_by_halves() {
        assert!(PREFIXES.windows(2).all(|pair| pair[0] < pair[1] && !pair[1].starts_with(pair[0])));
    }
}
