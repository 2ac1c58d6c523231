use std::io::{BufRead, BufReader};
use std::process::Stdio;

use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use super::{Project, RUNTIME, Running};

/// `casehive serve`. It is used as the operator; dropping it is `kill -9`.
pub struct Server {
    pub process: Running,
    /// The one that it printed.
    pub link: String,
    operator: Caller,
}

#[derive(Clone)]
pub struct Caller {
    pub url: String,
    pub token: String,
    headers: Vec<(&'static str, String)>,
    http: reqwest::Client,
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    pub body: Value,
}

impl Project {
    /// Its log goes to `serve.log`.
    pub fn serve(&self) -> Server {
        self.serve_with(&[])
    }

    pub fn serve_with(&self, arguments: &[&str]) -> Server {
        let log = std::fs::File::options().create(true).append(true).open(self.path("serve.log")).unwrap();
        let anywhere: &[&str] = if arguments.contains(&"--listen") { &[] } else { &["--listen", "127.0.0.1:0"] };
        let mut command = self.command(&[&["serve"], anywhere, arguments].concat());
        let mut process = Running(command.stdout(Stdio::piped()).stderr(log).spawn().unwrap());
        let mut link = String::new();
        BufReader::new(process.0.stdout.take().unwrap()).read_line(&mut link).unwrap();
        let (url, _) = link.trim().split_once("/?token=").unwrap_or_else(|| panic!("{}", self.read("serve.log")));
        let given = self.environment.iter().find(|(name, _)| *name == "CASEHIVE_TOKEN").map(|(_, token)| token.clone());
        // The server may have mounts of its own.
        let file = format!("/proc/{}/cwd/.casehive/operator.token", process.0.id());
        let kept = || std::fs::read_to_string(&file).unwrap_or_else(|_| self.read(".casehive/operator.token"));
        let token = given.unwrap_or_else(|| kept().trim().into());
        let http = reqwest::Client::builder()
            .tls_certs_only([])
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .unwrap();
        Server {
            process,
            link: link.trim().into(),
            operator: Caller { url: url.into(), token, headers: Vec::new(), http },
        }
    }
}

impl std::ops::Deref for Server {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.operator
    }
}

impl Server {
    /// SIGTERM, and the exit status.
    pub fn stop(mut self) -> Option<i32> {
        self.process.signal(rustix::process::Signal::TERM);
        self.process.0.wait().unwrap().code()
    }
}

impl Caller {
    pub fn header(&self, name: &'static str, value: &str) -> Self {
        Self { headers: [self.headers.clone(), vec![(name, value.into())]].concat(), ..self.clone() }
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self { token: token.into(), headers: Vec::new(), ..self.clone() }
    }

    /// A caller with a new token, of this caller's tenant.
    pub fn grant(&self, name: &str, role: &str, groups: &[&str]) -> Self {
        self.with_token(
            self.post("/tokens", json!({"name": name, "role": role, "groups": groups})).is(201)["token"]
                .as_str()
                .unwrap(),
        )
    }

    /// A path is under the API's prefix, unless it starts with `//`.
    pub fn request(&self, method: &str, path: &str) -> reqwest::RequestBuilder {
        let path = path.strip_prefix("//").map_or(format!("/api/v1{path}"), |path| format!("/{path}"));
        let request = self.http.request(method.parse().unwrap(), format!("{}{path}", self.url));
        let request = if self.token.is_empty() { request } else { request.bearer_auth(&self.token) };
        self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value))
    }

    pub fn try_send(&self, method: &str, path: &str, body: impl Into<reqwest::Body>) -> reqwest::Result<Answer> {
        RUNTIME.block_on(async {
            let response = self.request(method, path).body(body).send().await?;
            let (status, headers, text) =
                (response.status().as_u16(), response.headers().clone(), response.text().await?);
            Ok(Answer { status, headers, body: serde_json::from_str(&text).unwrap_or_default(), text })
        })
    }

    pub fn send(&self, method: &str, path: &str, body: impl Into<reqwest::Body>) -> Answer {
        self.try_send(method, path, body).unwrap()
    }

    pub fn post(&self, path: &str, body: Value) -> Answer {
        self.send("POST", path, body.to_string())
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.send("GET", path, "").is(200)
    }

    /// Starts a case of `main`, and gives its id.
    #[track_caller]
    pub fn start(&self, context: Value) -> String {
        self.post("/cases", json!({"name": "main", "context": context})).is(201)["id"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn settled(&self, id: &str) -> Value {
        self.get(&format!("/cases/{id}?wait=60s"))
    }

    #[track_caller]
    pub fn await_status(&self, id: &str, status: &str) -> Value {
        super::eventually(status, || self.get(&format!("/cases/{id}"))["status"] == status);
        self.get(&format!("/cases/{id}"))
    }

    /// Every item of a list.
    pub fn all(&self, path: &str) -> Vec<Value> {
        let (mut page, mut items) = (self.get(path), Vec::new());
        loop {
            items.append(page["items"].as_array_mut().unwrap());
            let Some(next) = page["next"].as_str() else { return items };
            page = self.get(&format!("{path}{}after={next}", if path.contains('?') { '&' } else { '?' }));
        }
    }

    /// A case's events of one type.
    pub fn events(&self, id: &str, kind: &str) -> Vec<Value> {
        self.all(&format!("/cases/{id}/events")).into_iter().filter(|event| event["type"] == kind).collect()
    }
}

impl Answer {
    #[track_caller]
    pub fn is(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        if status >= 400 {
            assert_eq!(
                (self.headers["content-type"].to_str().unwrap(), &self.body["status"]),
                ("application/problem+json", &json!(status))
            );
        }
        self.body
    }
}
