//! Redis URLs. No message quotes one, since in a malformed URL the password could be anywhere.

use std::fmt;

use percent_encoding::percent_decode_str;
use redis::{ClientTlsConfig, RedisConnectionInfo, TlsCertificates};

use crate::{Error, Result};

const FORM: &str = "redis[s]:// and [USER:PASSWORD@]HOST[:PORT][,HOST...][/DB], or redis[s]+sentinel:// and the same with /SERVICE before /DB";
const PARAMETERS: &str = "db, ssl_ca_certs, ssl_certfile, ssl_keyfile, sentinel_username and sentinel_password";

/// One server.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub(super) host: String,
    pub(super) port: u16,
}

pub(super) struct Address {
    /// The server, some nodes of a cluster, or the sentinels.
    pub(super) seeds: Vec<Node>,
    pub(super) login: RedisConnectionInfo,
    /// The name under which the sentinels know the master, and how to log in to them.
    pub(super) sentinel: Option<(String, RedisConnectionInfo)>,
    pub(super) tls: Option<TlsCertificates>,
}

/// Whether the scheme asks for TLS, and for Sentinel.
fn parse_scheme(scheme: &str) -> Option<(bool, bool)> {
    let (server, mode) = scheme.split_once('+').unwrap_or((scheme, "cluster"));
    let is_tls = ["redis", "valkey"]
        .iter()
        .find_map(|name| server.strip_prefix(name))
        .filter(|rest| matches!(*rest, "" | "s"))?
        == "s";
    matches!(mode, "cluster" | "sentinel").then_some((is_tls, mode == "sentinel"))
}

pub(super) fn parse(url: &str) -> Result<Address> {
    let malformed =
        || Error::usage(format!("a Redis URL is {FORM}, with any / ? # or @ in a password percent-encoded"));
    let decode = |text: &str| percent_decode_str(text).decode_utf8().map(String::from).map_err(|_| malformed());
    let (scheme, rest) = url.split_once("://").ok_or_else(malformed)?;
    let (is_tls, is_sentinel) = parse_scheme(scheme).ok_or_else(malformed)?;
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    if query.contains('@') || !user.is_empty() && password.is_empty() && !login.ends_with(':') {
        return Err(malformed());
    }

    let mut path = rest.trim_end_matches('/').split('/');
    let default_port = if is_sentinel { 26_379 } else { 6379 };
    let seeds = path
        .next()
        .unwrap_or_default()
        .split(',')
        .map(|seed| Node::parse(seed, default_port).filter(|node| !node.host.is_empty()));
    let seeds = seeds.collect::<Option<_>>().ok_or_else(malformed)?;
    let service = is_sentinel.then(|| decode(path.next().ok_or_else(malformed)?)).transpose()?;
    let (mut database, mut files, mut sentinel_login) =
        (path.next().map(String::from), [const { None }; 3], [const { String::new() }; 2]);
    for (name, value) in
        query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap_or((pair, "")))
    {
        match name {
            "db" => database = Some(value.into()),
            "ssl_ca_certs" if is_tls => files[0] = Some(read(&decode(value)?)?),
            "ssl_certfile" if is_tls => files[1] = Some(read(&decode(value)?)?),
            "ssl_keyfile" if is_tls => files[2] = Some(read(&decode(value)?)?),
            "sentinel_username" if is_sentinel => sentinel_login[0] = decode(value)?,
            "sentinel_password" if is_sentinel => sentinel_login[1] = decode(value)?,
            _ => {
                return Err(Error::usage(format!(
                    "a Redis URL takes only the parameters {PARAMETERS}, each with its own scheme"
                )));
            }
        }
    }
    let database = database
        .map_or(Some(0), |number| number.parse::<u32>().ok())
        .filter(|_| path.next().is_none())
        .ok_or_else(malformed)?;
    let [root_cert, client_cert, client_key] = files;
    // One file may hold both the certificate and its key.
    let client_tls = client_cert.map(|client_cert| ClientTlsConfig {
        client_key: client_key.unwrap_or_else(|| client_cert.clone()),
        client_cert,
    });
    Ok(Address {
        seeds,
        login: log_in_as(&decode(user)?, &decode(password)?).set_db(database.into()),
        sentinel: service.map(|service| (service, log_in_as(&sentinel_login[0], &sentinel_login[1]))),
        tls: is_tls.then_some(TlsCertificates { client_tls, root_cert }),
    })
}

fn log_in_as(user: &str, password: &str) -> RedisConnectionInfo {
    let login = RedisConnectionInfo::default().set_skip_set_lib_name();
    match (user, password) {
        ("", "") => login,
        ("", password) => login.set_password(password),
        (user, password) => login.set_username(user).set_password(password),
    }
}

fn read(path: &str) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|cause| Error::usage(format!("cannot read {path}: {cause}")))
}

impl Node {
    /// `host`, `host:port` or `[v6]:port`. A cluster's redirections leave out the brackets, and may leave out the host.
    pub(super) fn parse(text: &str, default_port: u16) -> Option<Self> {
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok()?),
            None => (text, default_port),
        };
        Some(Self { host: host.trim_matches(['[', ']']).to_owned(), port })
    }

    /// The same node, with the host of `origin` if it was named without one.
    pub(super) fn beside(self, origin: &Self) -> Self {
        if matches!(self.host.as_str(), "" | "?") { Self { host: origin.host.clone(), ..self } } else { self }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.host, self.port)
    }
}
