//! TLS to the database, with the meanings that libpq gives to `sslmode`, `sslrootcert`, `sslcert` and `sslkey`.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::der::{Decode, Encode};

use crate::{Result, unavailable};

/// The parameters of a URL that are read here.
pub(super) const PARAMETERS: [&str; 5] = ["sslmode", "sslrootcert", "sslcert", "sslkey", "gssencmode"];

pub(super) fn set_up(parameter: impl Fn(&str) -> Option<String>) -> Result<(SslMode, MakeRustlsConnect)> {
    if parameter("gssencmode").is_some_and(|mode| mode == "require") {
        return Err(unavailable("casehive has no GSSAPI; leave out `gssencmode`, and use `sslmode`"));
    }
    let (root, mode) = (parameter("sslrootcert"), parameter("sslmode"));
    let is_system = root.as_deref() == Some("system");
    let mode = mode.as_deref().unwrap_or(if is_system { "verify-full" } else { "prefer" });
    let ssl_mode = match mode {
        "disable" => SslMode::Disable,
        "allow" | "prefer" => SslMode::Prefer,
        "require" | "verify-ca" | "verify-full" => SslMode::Require,
        other => {
            return Err(unavailable(format_args!(
                "`sslmode` cannot be `{other}`; it is disable, allow, prefer, require, verify-ca or verify-full"
            )));
        }
    };
    let (roots, checks_name) = match root.filter(|_| !is_system) {
        Some(path) => (Some(certificates(&path)?), mode == "verify-full"),
        // Anyone can get a certificate from the system's roots, so there only the name means anything.
        None => {
            ((is_system || mode.starts_with("verify-")).then(|| rustls_native_certs::load_native_certs().certs), true)
        }
    };

    let provider = Arc::new(aws_lc_rs::default_provider());
    let verifier = Verifier { roots, checks_name, algorithms: provider.signature_verification_algorithms };
    let config =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().map_err(unavailable)?;
    let config = config.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    let config = match (parameter("sslcert"), parameter("sslkey")) {
        (Some(chain), Some(key)) => {
            let key =
                PrivateKeyDer::from_pem_file(&key).map_err(|error| unavailable(format_args!("{key}: {error}")))?;
            let unusable =
                |error| unavailable(format_args!("{chain}: {error}; it must be X.509 v3, and match `sslkey`"));
            config.with_client_auth_cert(certificates(&chain)?, key).map_err(unusable)?
        }
        (None, None) => config.with_no_client_auth(),
        _ => return Err(unavailable("`sslcert` and `sslkey` go together")),
    };
    Ok((ssl_mode, MakeRustlsConnect::new(config)))
}

fn certificates(path: &str) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .map_err(|error| unavailable(format_args!("{path}: {error}")))
}

#[derive(Debug)]
struct Verifier {
    /// With none, any certificate will do.
    roots: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

type Verdict<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        let parsed = ParsedCertificate::try_from(own);
        let signed = parsed
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|it| verify_server_cert_signed_by_trust_anchor(it, &store, chain, now, self.algorithms.all));
        match signed {
            Err(late @ rustls::Error::InvalidCertificate(CertificateError::ExpiredContext { .. })) => return Err(late),
            // A certificate that is its own root, as PostgreSQL's manual makes one.
            Err(_) if roots.contains(own) => {}
            Err(error) if parsed.is_err() => {
                return Err(way_out(error, "make it X.509 v3, or give that very certificate as `sslrootcert`"));
            }
            signed => signed.map_err(|error| way_out(error, "give the certificate that signed it as `sslrootcert`"))?,
        }
        if self.checks_name {
            let named = parsed.and_then(|it| verify_server_name(&it, name));
            named.map_err(|error| {
                way_out(error, "put the host in its subjectAltName, or use `sslmode=verify-ca` with `sslrootcert`")
            })?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        ParsedCertificate::try_from(own)
            .map_err(|error| way_out(error, "make it X.509 v3, or let the server use TLS 1.3"))?;
        rustls::crypto::verify_tls12_signature(message, own, signed, &self.algorithms)
    }

    /// By the key alone, since rustls reads no certificate of version 1.
    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        let key =
            x509_cert::Certificate::from_der(own).and_then(|it| it.tbs_certificate.subject_public_key_info.to_der());
        let key = SubjectPublicKeyInfoDer::from(key.map_err(|_| CertificateError::BadEncoding)?);
        rustls::crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn way_out(error: rustls::Error, advice: &str) -> rustls::Error {
    rustls::Error::General(format!("{error}; {advice}"))
}
