//! What `run` is asked to run, and getting it applied.

use std::path::Path;

use anyhow::{Result, bail};
use casehive_api::{ApplyProject, Problem, SetCostCap, StartCase};
use casehive_spec::{Checked, DefinitionId, Limits, Name, PROJECT_FILE, Revision, SourceFile, Sources, find_project};

use crate::client::{Client, Intent, WAIT};
use crate::home::{Home, Options};
use crate::show;

pub struct Target {
    pub home: Home,
    /// The request that starts a case of it, but for the context.
    pub start: StartCase,
    pub limits: Limits,
    max_cost: Option<f64>,
    /// A model that it may call, and whose cost cannot be counted.
    unpriced: Option<Name>,
    /// None if there are no files here, and the server's definition is meant.
    sources: Option<Sources>,
}

impl Target {
    /// Reads and checks the files, and touches no store.
    pub fn find(word: Option<&str>, options: &Options) -> Result<Self> {
        let path = word.map(|word| options.locate(word.as_ref())).filter(|path| path.exists());
        let is_project = |path: &Path| path.ends_with(PROJECT_FILE) || path.join(PROJECT_FILE).is_file();
        let looks_like_a_file = word.is_some_and(|word| word.ends_with(".yaml") || word.ends_with(".yml"));
        let (home, file, name) = match path {
            Some(path) if is_project(&path) => (options.home_at(&path)?, None, None),
            Some(path) if path.is_file() && (looks_like_a_file || !options.home()?.is_project) => (
                if find_project(&path).is_some() { options.home_at(&path)? } else { options.home()? },
                Some(path),
                None,
            ),
            _ if looks_like_a_file => bail!("there is no file {}", word.unwrap_or_default()),
            _ => (options.home()?, None, word.filter(|word| *word != ".")),
        };
        if let Some(name) = name.filter(|_| {
            !home.is_project && (options.url.is_some() || home.database.is_some() || home.server().is_some())
        }) {
            return Ok(Self {
                home,
                start: named(name),
                limits: Limits::default(),
                max_cost: None,
                unpriced: None,
                sources: None,
            });
        }
        if file.is_none() {
            home.require_project()?;
        }

        let mut sources = Sources::read(&home.folder, file.as_slice())?;
        if let Some(beside) = file.as_ref().filter(|_| !home.is_project).and_then(|file| file.canonicalize().ok()) {
            sources.folder = beside.parent().map(|folder| folder.display().to_string());
        }
        let Checked { revision, problems, files } = casehive_spec::check(&sources);
        let Some(revision) = revision else {
            return Err(Problem { problems, ..Problem::invalid("the project's files have errors") }.into());
        };
        let in_file = file
            .map(|file| SourceFile::name(&home.folder, &file))
            .and_then(|file| files.iter().find(|it| it.0 == file));
        let id = match (in_file, name.map(named)) {
            (Some((_, id)), _) => id.clone(),
            (None, Some(it)) => revision
                .find(&it.name, it.namespace.as_deref(), it.version.as_deref())
                .map_err(anyhow::Error::msg)?
                .id
                .clone(),
            (None, None) => sole_definition(&revision)?,
        };
        show::problems(&problems);
        let (namespace, version) = (Some(id.namespace.to_string()), Some(id.version.to_string()));
        let start = StartCase { name: id.name.to_string(), namespace, version, wait: WAIT, ..StartCase::default() };
        let unpriced = revision.definition(&id).and_then(|it| revision.unpriced_models(it).pop_first()).cloned();
        Ok(Self { home, start, max_cost: None, unpriced, limits: revision.project.limits, sources: Some(sources) })
    }

    pub fn limit_cost(&mut self, max_cost: Option<f64>) -> Result<()> {
        self.max_cost = max_cost;
        match self.unpriced.as_ref().filter(|_| max_cost.is_some()) {
            Some(agent) => bail!("--max-cost cannot be kept: the model agent `{agent}` has no `price`"),
            None => Ok(()),
        }
    }

    /// Puts the cases under the cost cap `id`, and sets or lifts that.
    pub async fn cap(&mut self, client: &Client, id: String) -> Result<()> {
        self.start.cost_cap = Some(id.clone());
        Ok(client
            .call(SetCostCap { id, max_cost: self.max_cost, temporary: self.max_cost.is_some() })
            .await
            .map(drop)?)
    }

    /// Connects, and sees to it that the files are in force. A server's revision is replaced only if `apply` says so.
    pub async fn connect(&mut self, options: &Options, apply: bool) -> Result<Client> {
        let client = Client::connect_at(options, &self.home, Intent::Write).await?;
        let Some(sources) = self.sources.take() else { return Ok(client) };
        let dry_run = client.is_shared() && !apply;
        match client.call(ApplyProject::new(sources, dry_run)).await {
            Ok(applied) if dry_run && applied.changed => {
                let changes: Vec<_> = applied.changes.iter().map(|it| format!("{} {}", it.change, it.what)).collect();
                bail!(
                    "these files differ from the server's revision ({}); add --apply to replace it",
                    changes.join(", ")
                )
            }
            Err(Problem { status: 403, .. }) if !apply => {
                show::note("this token cannot compare the files, so the definition runs as it was last applied");
            }
            other => drop(other?),
        }
        Ok(client)
    }
}

/// Reads `name`, `namespace/name`, and either with `@version`.
fn named(word: &str) -> StartCase {
    let (word, version) =
        word.rsplit_once('@').map_or((word, None), |(word, version)| (word, Some(version.to_owned())));
    let (namespace, name) =
        word.rsplit_once('/').map_or((None, word), |(namespace, name)| (Some(namespace.to_owned()), name));
    StartCase { name: name.to_owned(), namespace, version, wait: WAIT, ..StartCase::default() }
}

/// The one definition that is no other's sub-case.
fn sole_definition(revision: &Revision) -> Result<DefinitionId> {
    let all = &revision.definitions;
    let children = || {
        all.iter().flat_map(|it| {
            it.spec.bindings.iter().filter_map(|b| b.sub_case.as_ref()).filter(|child| child.name != it.id.name)
        })
    };
    let tops: Vec<_> = all.iter().filter(|it| children().all(|child| child.name != it.id.name)).collect();
    match &tops[..] {
        [only] => Ok(only.id.clone()),
        _ if all.is_empty() => bail!("the project has no definition; put one in cases/"),
        _ => bail!("say which definition to run: {}", all.iter().map(|it| &*it.id.name).collect::<Vec<_>>().join(", ")),
    }
}
