//! The routes with which the operator changes the store's tenants. All need one of `operator_tokens`.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use axum::body::Body;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use codegrep::{Engine, EngineBuilder};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::policies::{NameInPath, name_in};
use super::rights::Operator;
use super::{REPO, Reply, TENANT, body};
use crate::app::App;
use crate::config::{self, Config, Quotas, Repo, Right, Token};
use crate::failure::{Failure, Kind};
use crate::member::Readiness;
use crate::name::Name;
use crate::registry::{Registered, Tenants};
use crate::roster::Roster;
use crate::tenant::check_deny;
use crate::token::{NewToken, TokenHash, random_hex};

type Served = State<Arc<App>>;
type TwoInPath = Result<Path<(String, String)>, PathRejection>;

const MAX_REPO_NAME_BYTES: usize = 200;

#[derive(Serialize, ToSchema)]
#[schema(as = Tenant)]
struct Shown {
    /// It is from the configuration, and so no route changes it.
    in_file: bool,
    /// On this server.
    readiness: Readiness,
    settings: config::Tenant,
}

#[derive(Serialize, ToSchema)]
struct TenantList {
    #[schema(value_type = BTreeMap<String, Shown>)]
    tenants: BTreeMap<Name, Shown>,
}

/// List the tenants. Needs one of `operator_tokens`, as all routes under this one do.
#[utoipa::path(get, path = "/v1/tenants", operation_id = "listTenants",
    responses((status = OK, body = TenantList, description = "Those of the file and of the store.")))]
pub(super) async fn list(_: Operator, State(app): Served) -> Reply {
    let roster = app.fresh_roster().await;
    let tenants =
        roster.members.keys().filter_map(|name| Some((name.clone(), shown(&roster, name)?)));
    Ok(body::json(json!(TenantList { tenants: tenants.collect() })))
}

/// Show a tenant.
#[utoipa::path(get, path = TENANT, operation_id = "showTenant", params(("tenant" = Name, Path)),
    responses((status = OK, body = Shown, description = "The tenant.")))]
pub(super) async fn show(_: Operator, State(app): Served, name: NameInPath) -> Reply {
    reply_with(&app, &name_in(name)?).await
}

/// Make a tenant, or change it. Each field that is given replaces the old one, and the rest stay.
#[utoipa::path(put, path = TENANT, operation_id = "putTenant", params(("tenant" = Name, Path)),
    request_body = config::Tenant,
    responses((status = OK, body = Shown, description = "The tenant as it now stands.")))]
pub(super) async fn put(_: Operator, State(app): Served, name: NameInPath, body: Body) -> Reply {
    let (name, given): (_, Map<String, Value>) = (name_in(name)?, body::read_json(body).await?);
    let wrong = |error| Failure::input(format!("the body is wrong: {error}"));
    let alone = config::Tenant::deserialize(&given).map_err(wrong)?;
    // A customer's text that is passed on as a URL must never be taken for a folder.
    let repos = given.get("repos").and_then(Value::as_object).into_iter().flat_map(Map::values);
    if !alone.watch.is_empty() || repos.into_iter().any(Value::is_string) {
        return Err(Failure::input("only the file has `watch`, or a repository as a plain string"));
    }
    let builder = alone.deny.iter().fold(Engine::builder().cache(None), EngineBuilder::deny);
    let checked = tokio::task::spawn_blocking(move || check_deny(&builder.build()?)).await;
    checked.map_err(|error| Failure::internal("the server failed", error))??;

    let (key, id) = (name.clone(), Name::try_from(random_hex()).expect("digits are a name"));
    change(&app, &name, move |all| {
        let new = || Registered { id: id.clone(), settings: alone.clone() };
        let settings = &mut all.entry(key.clone()).or_insert_with(new).settings;
        let mut fields = json!(settings);
        given.iter().for_each(|(field, value)| fields[field] = value.clone());
        *settings = config::Tenant::deserialize(fields).map_err(wrong)?;
        Ok(())
    })
    .await?;
    reply_with(&app, &name).await
}

/// Remove a tenant, with its tokens, policies and caches.
#[utoipa::path(delete, path = TENANT, operation_id = "deleteTenant", params(("tenant" = Name, Path)),
    responses((status = NO_CONTENT, description = "It is removed.")))]
pub(super) async fn delete(_: Operator, State(app): Served, name: NameInPath) -> Reply {
    let name = name_in(name)?;
    let key = name.clone();
    let removed =
        change(&app, &name, move |all| all.remove(&key).ok_or_else(|| missing(&key))).await?;
    let shelf = app.commons.store.inner(&removed.shelf(&name));
    if let Err(error) = shelf.remove().await {
        tracing::warn!(%shelf, cause = %error, "a removed tenant's policies are left in the store");
    }
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// Add a repository, or replace one.
#[utoipa::path(put, path = REPO, operation_id = "putRepo", request_body = Repo,
    params(("tenant" = Name, Path), ("repo" = String, Path)),
    responses((status = OK, body = Shown, description = "The tenant as it now stands.")))]
pub(super) async fn put_repo(
    _: Operator,
    State(app): Served,
    names: TwoInPath,
    body: Body,
) -> Reply {
    let ((name, key), repo): (_, Repo) = (two_in(names)?, body::read_json(body).await?);
    edit(&app, &name, move |tenant| {
        tenant.repos.insert(key.clone(), repo.clone());
        Ok(())
    })
    .await?;
    reply_with(&app, &name).await
}

/// Remove a repository.
#[utoipa::path(delete, path = REPO, operation_id = "deleteRepo",
    params(("tenant" = Name, Path), ("repo" = String, Path)),
    responses((status = NO_CONTENT, description = "It is removed.")))]
pub(super) async fn delete_repo(_: Operator, State(app): Served, names: TwoInPath) -> Reply {
    let (name, repo) = two_in(names)?;
    let absent = || Failure::new(Kind::NotFound, "the tenant has no such repository");
    edit(&app, &name, move |tenant| tenant.repos.remove(&repo).map(drop).ok_or_else(absent))
        .await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TokenRequest {
    rights: BTreeSet<Right>,
}

/// Make a token. This is the only time that it is shown.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/tokens", operation_id = "makeToken",
    params(("tenant" = Name, Path)), request_body = TokenRequest,
    responses((status = OK, body = NewToken, description = "The token, and the hash that names it.")))]
pub(super) async fn make_token(
    _: Operator,
    State(app): Served,
    name: NameInPath,
    body: Body,
) -> Reply {
    let (name, TokenRequest { rights }) = (name_in(name)?, body::read_json(body).await?);
    let new = NewToken::random();
    let token = Token { hash: TokenHash::of(&new.token), rights };
    edit(&app, &name, move |tenant| {
        tenant.tokens.retain(|other| other.hash != token.hash);
        tenant.tokens.push(token.clone());
        Ok(())
    })
    .await?;
    Ok(body::json(json!(new)))
}

/// Revoke a token. After the reply, no server that can read the store takes it.
#[utoipa::path(delete, path = "/v1/tenants/{tenant}/tokens/{hash}", operation_id = "revokeToken",
    params(("tenant" = Name, Path), ("hash" = String, Path)),
    responses((status = NO_CONTENT, description = "It is revoked.")))]
pub(super) async fn revoke_token(_: Operator, State(app): Served, names: TwoInPath) -> Reply {
    let (name, hash) = two_in(names)?;
    let hash = TokenHash::try_from(hash).map_err(Failure::input)?;
    edit(&app, &name, move |tenant| {
        let at = tenant.tokens.iter().position(|token| token.hash == hash);
        let at = at.ok_or_else(|| Failure::new(Kind::NotFound, "the tenant has no such token"))?;
        tenant.tokens.remove(at);
        Ok(())
    })
    .await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// Set the quotas. Those that are not given get their defaults.
#[utoipa::path(put, path = "/v1/tenants/{tenant}/quotas", operation_id = "putQuotas",
    params(("tenant" = Name, Path)), request_body = Quotas,
    responses((status = OK, body = Shown, description = "The tenant as it now stands.")))]
pub(super) async fn put_quotas(
    _: Operator,
    State(app): Served,
    name: NameInPath,
    body: Body,
) -> Reply {
    let (name, quotas): (_, Quotas) = (name_in(name)?, body::read_json(body).await?);
    edit(&app, &name, move |tenant| {
        tenant.quotas = quotas.clone();
        Ok(())
    })
    .await?;
    reply_with(&app, &name).await
}

async fn edit(
    app: &Arc<App>,
    name: &Name,
    edit: impl Fn(&mut config::Tenant) -> Result<(), Failure> + Send + Sync + 'static,
) -> Result<(), Failure> {
    let key = name.clone();
    change(app, name, move |all| {
        edit(&mut all.get_mut(&key).ok_or_else(|| missing(&key))?.settings)
    })
    .await
}

/// Stores a change to one tenant, and returns once every server goes by it.
async fn change<T: Send + 'static>(
    app: &Arc<App>,
    name: &Name,
    edit: impl Fn(&mut Tenants) -> Result<T, Failure> + Send + Sync + 'static,
) -> Result<T, Failure> {
    let (config, name) = (app.roster().config.clone(), name.clone());
    if config.tenants.contains_key(&name) {
        let message = format!("`{name}` is in the configuration file, and is changed there");
        return Err(Failure::new(Kind::Conflict, message));
    }
    let checked = move |all: &mut Tenants| {
        let before = all.get(&name).map(|it| it.settings.clone());
        let value = edit(all)?;
        check(&config, all, &name, before.as_ref()).map(|()| value)
    };
    let value = app.registry.update(checked).await?;
    tokio::time::sleep(app.allowed_age()).await;
    app.read_registry(std::time::Duration::ZERO, true).await;
    Ok(value)
}

/// What was wrong `before` does not stand in the way, or a token of that tenant could not be revoked.
fn check(
    config: &Config,
    all: &Tenants,
    name: &Name,
    before: Option<&config::Tenant>,
) -> Result<(), Failure> {
    let Some(Registered { settings, .. }) = all.get(name) else { return Ok(()) };
    let mut new = settings.clone();
    if let Some(before) = before {
        new.repos.retain(|key, repo| before.repos.get(key) != Some(repo));
        new.tokens.retain(|token| before.tokens.iter().all(|old| old.hash != token.hash));
        new.model.take_if(|model| before.model.as_ref() == Some(model));
        new.embedder.take_if(|model| before.embedder.as_ref() == Some(model));
    }
    config.check_tenant(&new).map_err(|error| Failure::input(format!("{error:#}")))?;
    for (key, repo) in &new.repos {
        if !(1..=MAX_REPO_NAME_BYTES).contains(&key.len()) || key.contains(char::is_control) {
            return Err(Failure::input(format!(
                "a repository's name has 1 to {MAX_REPO_NAME_BYTES} plain bytes"
            )));
        }
        if repo.folder.as_ref().is_some_and(|folder| folder.is_relative()) {
            return Err(Failure::input("a `folder` must be an absolute path"));
        }
    }
    let others = all.iter().filter(|(other, _)| *other != name).map(|(_, it)| &it.settings);
    let taken = others.chain(config.tenants.values()).flat_map(|it| &it.tokens).map(|it| &it.hash);
    let taken: HashSet<_> =
        taken.chain(&config.metrics_tokens).chain(&config.operator_tokens).collect();
    let own: HashSet<_> = settings.tokens.iter().map(|token| &token.hash).collect();
    if own.len() < settings.tokens.len() || new.tokens.iter().any(|it| taken.contains(&it.hash)) {
        return Err(Failure::new(Kind::Conflict, "a token is listed elsewhere too"));
    }
    Ok(())
}

async fn reply_with(app: &Arc<App>, name: &Name) -> Reply {
    let roster = app.fresh_roster().await;
    // So that its readiness is that of these settings.
    let _ = roster.members.get(name).ok_or_else(|| missing(name))?.tenant().await;
    Ok(body::json(json!(shown(&roster, name))))
}

fn shown(roster: &Roster, name: &Name) -> Option<Shown> {
    let in_file = roster.config.tenants.get(name);
    let settings = in_file.or_else(|| Some(&roster.stored.as_ref()?.get(name)?.settings))?.clone();
    Some(Shown {
        in_file: in_file.is_some(),
        readiness: roster.members.get(name)?.readiness(),
        settings,
    })
}

fn two_in(path: TwoInPath) -> Result<(Name, String), Failure> {
    let (name, other) = path.map(|Path(names)| names).unwrap_or_default();
    Ok((Name::try_from(name).map_err(Failure::input)?, other))
}

fn missing(name: &Name) -> Failure {
    Failure::new(Kind::NotFound, format!("no tenant is named `{name}`"))
}
