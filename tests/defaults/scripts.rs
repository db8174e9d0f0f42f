//! Words match in any script.

use super::*;
use crate::support::{Finished, codegrep};

#[test]
fn an_issue_finds_the_comments_and_strings_of_its_language() {
    let cases = [
        ("zh", "座位已被预订，请重新选择", "付款时显示座位已被预订，但是座位还空着"),
        (
            "ja",
            "チケットの有効期限が切れています",
            "購入直後なのに有効期限が切れていますと表示される",
        ),
        ("ko", "좌석을 찾을 수 없습니다", "예매할 때 좌석을 찾을 수 없다고 나옵니다"),
        ("ru", "билет уже возвращён", "БИЛЕТ УЖЕ ВОЗВРАЩЁН"),
        ("el", "άκυρος κωδικός θέσης", "ΆΚΥΡΟΣ ΚΩΔΙΚΌΣ ΘΈΣΗΣ"),
        ("fr", "se\u{301}ance de\u{301}ja\u{300} annule\u{301}e", "Séance déjà annulée"),
        ("vi", "ghế đã được đặt", "ghe\u{302}\u{301} đa\u{303} đươ\u{323}c đa\u{323}\u{306}t"),
    ];
    let files = cases.map(|(name, text, _)| {
        (format!("office/{name}.py"), format!("def check(it):\n    raise ValueError('{text}')\n"))
    });
    let folder = project(&files.each_ref().map(|(path, text)| (path.as_str(), text.as_str())));
    for ((_, _, issue), (path, _)) in cases.iter().zip(&files) {
        assert_first(&folder, issue, path);
    }
    assert_ne!(find(&folder, "今天晚上的天气怎么样，会不会下雨")["status"], "found");
}

#[test]
fn a_name_is_found_inside_a_long_issue_in_chinese() {
    let prose: String = ('\u{4E10}'..'\u{5400}').collect();
    let lines = prose.chars().collect::<Vec<_>>();
    let body = lines.chunks(50).map(String::from_iter).collect::<Vec<_>>().join("\n");
    let issue = format!("选座失败\n\n{body}\n调用SeatMap.hold_seat时报错");
    assert_first(&project(&[("office/map.py", SEATS)]), &issue, "office/map.py");
}

#[test]
fn an_issue_that_is_not_utf8_is_said_to_be_so() {
    let folder = project(&[("office/map.py", SEATS)]);
    let unmarked: Vec<_> =
        "билет".encode_utf16().flat_map(u16::to_le_bytes).chain(*b" \0").collect();
    for saved in [&b"\xD7\xF9\xCE\xBB\xD2\xD1\xB1\xBB"[..], b"hold_seat is na\xEFve", &unmarked] {
        folder.write("issue", saved);
        let mut command = codegrep();
        command.current_dir(folder.path()).args(["find", "--issue=issue"]);
        let ran = Finished::from(command.output().unwrap());
        assert!(ran.stderr.contains("not UTF-8") && ran.stderr.contains("iconv"), "{ran:?}");
    }
}
