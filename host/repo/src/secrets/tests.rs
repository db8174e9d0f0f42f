use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::files::{holds_only_credentials, is_named_as_credentials};
use super::*;

/// Made up, and put together here so that no scanner takes this file for a leak.
fn random() -> String {
    ["m3Kp", "Z8vQ1x", "Tn5Wd0", "Hc7RjB2yLs9E", "4gUa6FoX"].concat()
}

/// In each text, `§` stands for the secret.
#[track_caller]
fn assert_masks(secret: &str, cases: &[(&str, &str)]) {
    let masked = cases.iter().map(|(path, text)| {
        (mask_file(path, &text.replace('§', secret)).into_owned(), text.replace('§', MASK))
    });
    let wrong: Vec<_> = masked.filter(|(got, wanted)| got != wanted).map(|(got, _)| got).collect();
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn a_password_is_masked_in_any_syntax_however_weak() {
    let cases = [
        ("a.yml", "db:\n  password: §\n  pool: 10\n"),
        ("a.yml", "password: '§' # rotated\n"),
        ("a.yml", "password: § # rotated\n"),
        ("a.yml", "db: {user: app, password: §, pool: 10}\n"),
        ("a.yml", "password: |\n  §\npool: 10\n"),
        ("a.yml", "password: ${DB_PASSWORD:§}\n"),
        ("a.yml", "environment:\n  - POSTGRES_PASSWORD=§\n  - TZ=UTC\n"),
        ("a.yml", "env:\n  - name: DB_PASSWORD\n    value: §\n"),
        ("a.yml", "data:\n  dsn: §\nkind: Secret\n---\ndata:\n  mode: quick\n"),
        ("a.json", r#"{"clientSecret":"§","pool":10}"#),
        ("a.json", r#"{"name": "SMTP_PASS", "value": "§"}"#),
        ("a.json", r#"{"Db": "Server=db;User Id=app;Password=§;Pooling=true"}"#),
        ("a.json", r#"{"body": "{\"password\": \"§\"}"}"#),
        ("a.properties", "spring.datasource.password=§\n"),
        ("a.ini", "[db]\npasswd = §\n"),
        ("a.toml", "api_key = \"§\"\n"),
        ("a.xml", "<server><password>§</password></server>"),
        ("a.xml", r#"<add key="ClearTextPassword" value="§" />"#),
        ("a.xml", "<name>db.password</name>\n<value>§</value>"),
        ("a.tf", "variable \"db_password\" {\n  type = string\n  default = \"§\"\n}\n"),
        ("a.conf", "requirepass §\n"),
        ("a.sh", "PGPASSWORD=§ psql -h db\n"),
        ("a.sh", "export DB_PASSWORD_PROD=\"§\"\n"),
        ("a.sh", "curl -u admin:§ https://example.invalid\n"),
        ("Dockerfile", "ENV ADMIN_PASSWORD §\n"),
        ("a.sql", "CREATE USER app IDENTIFIED BY '§';\nALTER ROLE app PASSWORD '§';"),
        ("a.py", "connect(user='app', password='§')"),
        ("a.py", "DATABASES = {'PASSWORD': '§', 'PORT': 5432}"),
        ("a.py", "password: str = \"§\""),
        ("a.py", "SECRET_KEY = (\n    '§'\n)"),
        ("a.py", "os.getenv('DB_PASSWORD', '§')"),
        ("a.py", "os.environ['DB_PASSWORD'] = '§'"),
        ("a.py", "url = 'postgres://app:§@db:5432/shop'"),
        ("a.js", "const secret = process.env.JWT_SECRET || '§';"),
        ("a.java", "source.setPassword(\"§\");"),
        ("a.go", "var dbPassword string = \"§\""),
        ("a.rs", "const PASSWORD: &str = \"§\";"),
        ("a.c", "#define WIFI_PASSWORD \"§\""),
        ("a.cs", "var db = \"Server=db;Password=§;\";"),
        ("a.php", "define('DB_PASSWORD', '§'); $c = ['password' => '§'];"),
        ("a.md", "Use redis://:§@cache, or\n\n    password: §\n"),
    ];
    for secret in [&random(), "hunter2", "swordfish", "Tr0ub4dor!3"] {
        assert_masks(secret, &cases);
    }
    assert_masks("correct horse battery", &[("a.yml", "passphrase: §\n")]);
    assert_masks("p@ss/w#rd", &[("a.yml", "url: amqp://app:§@queue/jobs\n")]);
}

#[test]
fn a_random_value_is_masked_under_a_vaguer_name() {
    let cases = [
        ("a.py", "token = '§'"),
        ("a.py", "PAYMENT_KEY = '§'"),
        ("a.py", "# the old password: §\n"),
        ("a.py", "get('https://example.invalid/v1?access_token=§&page=2')"),
        ("a.js", "headers: {Authorization: 'Bearer §'}"),
        ("a.yml", "api_keys:\n  - §\n  - §\nport: 1\n"),
        ("a.sh", "deploy --token § --now"),
        ("a.txt", "git clone https://§@example.invalid/a.git"),
        ("a.txt", "machine example.invalid login app password §"),
        ("a.rb", "post('https://hooks.slack.com/services/§')"),
        ("a.go", "k := `-----BEGIN EC PRIVATE KEY-----\n§\n§\n-----END EC PRIVATE KEY-----`"),
        ("a.js", r"k = '-----BEGIN PRIVATE KEY-----\n§\n-----END PRIVATE KEY-----\n'"),
    ];
    assert_masks(&random(), &cases);
    let long = [("a.yml", "signing_key: §\na: 1"), ("a.py", "f(secret='§', a=1)"), cases[4]];
    assert_masks(&random().repeat(1000), &long);
}

#[test]
fn a_service_s_token_needs_no_name() {
    let web_token = format!("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{}", random());
    let prefixed =
        ["ghp_", "sk-ant-api03-", "xoxb-1234-", "SG."].map(|it| it.to_owned() + &random());
    let short = [["AKIA", "Q3ZP7XW2M5TB4KDN"].concat(), format!("glpat-{}", &random()[..20])];
    for token in prefixed.iter().chain(&short).chain([&web_token]) {
        for indent in 0..16 {
            assert_masks(token, &[("a.py", &format!("{:indent$}client = Client('§')", ""))]);
        }
    }
}

#[test]
fn what_only_speaks_of_secrets_is_left_alone() {
    let cases = [
        ("a.py", "def login(password: str, token=None):\n    self.password = password2\n"),
        ("a.py", "fields = ('password', 'email')\nPASSWORD_FIELD = 'password'\n"),
        ("a.py", "password = input('Password: ') or getpass('Again: ')"),
        ("a.py", "url = 'login?password=' + quote(password) + '&next=home'"),
        ("a.py", "token = 'identifier'\nkey = 'content_type_2'\nfirst_pass = 'layout'"),
        ("a.py", "ERRORS = {'invalid_password': 'that did not work'}"),
        ("a.py", "url = f'postgres://{user}:{password}@{host}/db'"),
        ("a.js", "fetch('http://localhost:8080/users/@me'); const author = 'Ada1815';"),
        ("a.go", "if !strings.HasPrefix(pem, \"-----BEGIN PRIVATE KEY-----\") {\n\treturn err\n}"),
        ("a.yml", "password: ${DB_PASSWORD}\ntoken: ${{ secrets.TOKEN }}\nid-token: write\n"),
        ("a.yml", "password_file: /run/secrets/db\npassword_min_length: 12\nsecret: false\n"),
        ("a.yml", "password:\n  type: string\nsecrets:\n  - db_password\nkey: cargo-v2\n"),
        ("a.sh", "PASSWORD=$(cat file)\nmysql --password=\"$PASSWORD\"\n"),
        ("a.md", "password: the one that you chose\nBasic usage needs a Bearer token.\n"),
        ("locales/de.json", r#"{"password": "Passwort"}"#),
    ];
    assert_masks("", &cases);
}

#[test]
fn credential_files_are_known_by_name_and_code_is_not() {
    let denied = "web/.npmrc .pypirc .netrc.bak deploy/prod.env prod.env.local home/.aws/credentials \
        a.auto.tfvars a.tfvars.json terraform.tfstate.1700.backup ci/.docker/config.json \
        prod.kubeconfig .cargo/credentials.toml config/secrets.yml .git-credentials id_ed25519_work";
    for path in denied.split_whitespace() {
        assert!(is_named_as_credentials(path, false), "{path}");
    }
    let open = "credentials.py secrets.go env.py vite.env.ts docker/config.json main.tf id_rsa.pub \
        docs/credentials.md chart/templates/secrets.yaml bin/credentials kubeconfig.go keys.py";
    for path in open.split_whitespace() {
        assert!(!is_named_as_credentials(path, false), "{path}");
    }
    assert!(is_named_as_credentials("home/.kube", true));
    assert!(!is_named_as_credentials("src/credentials", true));
}

#[test]
fn credential_files_are_known_by_content() {
    for text in [
        r#"{"type": "service_account", "private_key": "-----BEGIN PRIVATE KEY-----\n"}"#,
        r#"{"version": 4, "terraform_version": "1.9.0", "lineage": "a"}"#,
        r#"{ "auths": {"example.invalid": {"auth": "YTpi"}}}"#,
        "apiVersion: v1\nclusters:\n- cluster: {}\nkind: Config\nusers:\n- name: a\n",
    ] {
        assert!(holds_only_credentials("deploy/prod", text), "{text}");
        assert!(!holds_only_credentials("a.py", &format!("SAMPLE = '''{text}'''")));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(3000) })]

    #[test]
    fn masking_keeps_every_line(
        text in "(password|_KEY|Bearer |://|kind: Secret|data:|value|-----BEGIN PRIVATE KEY-----|\
                 ghp_|AKIA|eyJ|a1B2c3D4e5|\\$\\{|[:=\"'`@<>(),|\\\\ \né-]){0,30}",
        path in "a\\.(py|md|yml)",
    ) {
        prop_assert_eq!(mask_file(&path, &text).matches('\n').count(), text.matches('\n').count());
    }
}
