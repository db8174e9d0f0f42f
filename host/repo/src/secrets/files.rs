//! Files that are credentials as a whole.

use codegrep_conventions::paths;

#[rustfmt::skip]
const EXTENSIONS: &[&str] = &[
    "env", "jks", "kdbx", "key", "keychain", "keystore", "keytab", "kubeconfig", "ovpn", "p12",
    "p8", "pem", "pfx", "ppk", "publishsettings", "tfplan", "tfstate", "tfvars",
];
#[rustfmt::skip]
const NAMES: &[&str] = &[
    ".authinfo", ".boto", ".databrickscfg", ".dev.vars", ".dockercfg", ".dockerconfigjson",
    ".fetchmailrc", ".flaskenv", ".git-credentials", ".htdigest", ".htpasswd", ".msmtprc",
    ".my.cnf", ".mylogin.cnf", ".netrc", ".npmrc", ".pgpass", ".pypirc", ".s3cfg", ".secret",
    ".terraformrc", ".vault-token", ".vault_pass", ".vault_password", ".yarnrc", "_netrc",
    "accesstokens.json", "application_default_credentials.json", "credentials.tfrc.json",
    "htpasswd", "pgpass.conf", "rclone.conf", "settings-security.xml", "terraform.rc",
];
/// These hold credentials under a name that is common elsewhere.
#[rustfmt::skip]
const PATH_ENDS: &[&str] = &[
    ".bundle/config", ".composer/auth.json", ".config/gh/hosts.yml", ".config/hub",
    ".docker/config.json", ".gradle/gradle.properties", ".m2/settings.xml", "containers/auth.json",
];
const FOLDERS: &[&str] =
    &[".aws/cli", ".aws/sso", ".gnupg", ".kube", ".password-store", ".secrets", ".ssh"];
/// With no extension, or with one of [`DATA`].
const STEMS: &[&str] = &["client_secret", "client_secrets", "credentials", "kubeconfig", "secrets"];
const DATA: &[&str] =
    &["cfg", "conf", "csv", "db", "ini", "json", "properties", "toml", "txt", "yaml", "yml"];
/// In these, `secrets.yaml` is a template or a job, and `credentials` a program.
const CODE_FOLDERS: &[&str] = &["bin", "scripts", "tasks", "templates", "workflows"];
const SSH_KEYS: &[&str] = &["id_dsa", "id_ecdsa", "id_ed25519", "id_rsa"];
const COPY_ENDINGS: &[&str] = &["~", ".backup", ".bak", ".local", ".old", ".orig", ".save"];

/// `path` is in lower case.
pub(crate) fn is_named_as_credentials(path: &str, is_folder: bool) -> bool {
    let name = paths::file_name(path);
    if name.starts_with(".env") {
        return true;
    }
    if is_folder {
        return FOLDERS.iter().any(|end| ends_in(path, end));
    }
    if paths::is_code(path) {
        return false;
    }
    let path = COPY_ENDINGS.iter().find_map(|ending| path.strip_suffix(ending)).unwrap_or(path);
    let (name, extension) = (paths::file_name(path), paths::extension(path));
    let stem = name.strip_suffix(extension).and_then(|it| it.strip_suffix('.')).unwrap_or(name);
    let is_ssh_key = || {
        SSH_KEYS.iter().any(|key| name.starts_with(key))
            || (name.starts_with("ssh_host_") && name.ends_with("_key"))
    };
    EXTENSIONS.contains(&extension)
        || NAMES.contains(&name)
        || PATH_ENDS.iter().any(|end| ends_in(path, end))
        || (extension.is_empty() && is_ssh_key())
        || (STEMS.contains(&stem.trim_start_matches('.'))
            && (extension.is_empty() || DATA.contains(&extension))
            && !CODE_FOLDERS.contains(&paths::file_name(paths::folder(path))))
        || (matches!(paths::extension(stem), "env" | "tfvars") && !paths::is_prose(path))
        || name.contains(".tfstate.")
}

fn ends_in(path: &str, end: &str) -> bool {
    path.strip_suffix(end).is_some_and(|start| start.is_empty() || start.ends_with('/'))
}

/// Whether a file is credentials whatever its name. Code that only quotes some is not.
pub(crate) fn holds_only_credentials(path: &str, text: &str) -> bool {
    let text = text.trim_ascii_start();
    let head = &text[..text.floor_char_boundary(4096)];
    let has = |marks: &[&str]| marks.iter().all(|mark| head.contains(mark));
    if let Some(label) = head.strip_prefix("-----BEGIN ") {
        return label.lines().next().is_some_and(|label| label.contains("PRIVATE KEY"));
    }
    if paths::is_code(path) {
        return false;
    }
    if let Some(fields) = head.strip_prefix('{') {
        return has(&["\"service_account\"", "\"private_key\""])
            || has(&["\"authorized_user\"", "\"refresh_token\""])
            || has(&["\"terraform_version\"", "\"lineage\""])
            || fields.trim_ascii_start().starts_with("\"auths\"");
    }
    let has_line = |wanted: &str| text.lines().any(|line| line.trim_end() == wanted);
    head.starts_with("PuTTY-User-Key-File-")
        || (has(&["apiVersion:"])
            && has_line("kind: Config")
            && has_line("users:")
            && !paths::is_prose(path))
}
