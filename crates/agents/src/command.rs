//! An agent that is a program: JSON on stdin, JSON on stdout.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use casehive_spec::{Busy, CommandLine, Outcome};
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;

use crate::patience::within;
use crate::process::{Group, keep_tail};
use crate::{Call, Ended};

/// `EX_TEMPFAIL` and `EX_NOPERM` of sysexits.h.
const EXIT_BUSY: i32 = 75;
const EXIT_DECLINED: i32 = 77;
/// What a shell gives for a program that was aborted, killed, crashed or terminated.
const EXIT_KILLED: [i32; 4] = [134, 137, 139, 143];

/// How long to go on reading after the exit, in case something that the command left running holds its output open.
const READ_AFTER_EXIT: Duration = Duration::from_millis(500);

pub(crate) async fn call(line: &CommandLine, call: &Call<'_>) -> Ended {
    let mut variables = vec![("CASEHIVE_CASE_ID", call.case), ("CASEHIVE_TASK_KEY", call.key)];
    variables.extend(call.traceparent.map(|traceparent| ("TRACEPARENT", traceparent)));
    let (group, child) = Group::spawn(line, call, &variables)?;
    let (mut stdout, stderr) = (Vec::new(), Mutex::default());
    let status = converse(child, call, &mut stdout, &stderr).await.ok_or_else(|| call.too_large())?;
    group.release();

    let stderr = call.secrets.end_of(&String::from_utf8_lossy(&stderr.lock()));
    let reason = |what: String| if stderr.is_empty() { what } else { format!("{what}: {stderr}") };
    Ok(match status.map(|status| (status.code(), status.signal())) {
        Ok((Some(0), _)) => Outcome::Output(call.json_or_text(&stdout, "stdout")?),
        Ok((Some(EXIT_DECLINED), _)) => Outcome::Declined(reason(format!("exit {EXIT_DECLINED}"))),
        Ok((Some(EXIT_BUSY), _)) => {
            Outcome::Busy(Busy { reason: reason(format!("exit {EXIT_BUSY}")), ..Busy::default() })
        }
        Ok((Some(code), _)) if EXIT_KILLED.contains(&code) => {
            call.unknown(Outcome::Failed(reason(format!("exit {code}"))))
        }
        Ok((Some(code), _)) => Outcome::Failed(reason(format!("exit {code}"))),
        Ok((None, signal)) => {
            call.unknown(Outcome::Failed(reason(format!("killed by signal {}", signal.unwrap_or_default()))))
        }
        Err(error) => call.unknown(Outcome::Failed(reason(error.to_string()))),
    })
}

/// Writes and reads at once, so that neither pipe can fill and block the other. None if the output is too large.
async fn converse(
    mut child: Child,
    call: &Call<'_>,
    output: &mut Vec<u8>,
    errors: &Mutex<Vec<u8>>,
) -> Option<std::io::Result<ExitStatus>> {
    let (mut stdin, stdout, stderr) = (child.stdin.take()?, child.stdout.take()?, child.stderr.take()?);
    let limit = call.limits.output.0;
    let write = async move {
        // A command need not read its input.
        stdin.write_all(format!("{}\n", call.request()).as_bytes()).await.ok();
        drop(stdin);
        std::future::pending::<()>().await;
    };
    let read = async {
        let output = async {
            let mut stdout = stdout.take(limit as u64 + 1);
            while let Ok(1..) = stdout.read_buf(output).await {}
            if output.len() > limit { Err(()) } else { Ok(()) }
        };
        let errors = async {
            keep_tail(stderr, errors).await;
            Ok(())
        };
        tokio::try_join!(output, errors).ok()
    };
    tokio::pin!(read, write);
    tokio::select! {
        within_limit = &mut read => {
            within_limit?;
            tokio::select! { status = child.wait() => Some(status), () = &mut write => None }
        }
        status = child.wait() => within(READ_AFTER_EXIT, read).await.map_or(Some(()), |read| read.map(drop)).map(|()| status),
        () = &mut write => None,
    }
}
