//! Tokens that are a fixed prefix and then a *body* of random characters.

use self::Body::{AtLeast, Exactly, Random};
use super::Words;

pub(crate) struct TokenFormat {
    /// What the marker names. It has only small letters and `_`.
    pub(crate) rule: &'static str,
    /// Each has three characters or more. Where two match, the longer one is tried first.
    pub(crate) prefixes: Words,
    /// What the body may hold besides letters and digits.
    pub(crate) symbols: &'static str,
    pub(crate) body: Body,
}

/// What a body must be like, with its length.
pub(crate) enum Body {
    AtLeast(usize),
    /// For a prefix that also turns up in base64 data.
    Exactly(usize),
    /// At least this long and not made of words, for a prefix that also starts ordinary names.
    Random(usize),
}

const fn token(
    rule: &'static str,
    prefixes: Words,
    symbols: &'static str,
    body: Body,
) -> TokenFormat {
    TokenFormat { rule, prefixes, symbols, body }
}

const VENDOR: &str = "vendor_token";

#[rustfmt::skip]
pub(crate) const FORMATS: &[TokenFormat] = &[
    token("anthropic_key", &["sk-ant-"], "_-", AtLeast(20)),
    token("aws_key", &["AKIA", "ASIA"], "", Exactly(16)),
    token("aws_key", &["ABSKQmVkcm9ja", "bedrock-api-key-"], "+/=", Random(40)),
    token("github_fine_grained", &["github_pat_"], "_", AtLeast(22)),
    token("github_token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], "", AtLeast(20)),
    token("gitlab_pat", &["glpat-", "glrt-", "gldt-", "glptt-", "glcbt-", "gloas-", "glagent-", "glft-", "glimt-", "glsoat-", "GR1348941"], "_-.", AtLeast(20)),
    token("google_key", &["AIza"], "_-", Exactly(35)),
    token("google_key", &["AIzaSy"], "_-", Random(28)),
    token("google_oauth", &["ya29.", "GOCSPX-"], "_-.", AtLeast(24)),
    token("google_oauth", &["1//0"], "_-", Random(40)),
    token("huggingface_token", &["hf_"], "", AtLeast(30)),
    token("npm_token", &["npm_"], "", AtLeast(30)),
    token("openai_key", &["sk-proj-", "sk-svcacct-", "sk-admin-", "sk-or-"], "_-", AtLeast(20)),
    token("openai_key", &["sk-"], "", AtLeast(20)),
    token("pack_token", &["ctxp_", "ctxr_"], "_-", AtLeast(20)),
    token("private_key", &["AGE-SECRET-KEY-1"], "", AtLeast(40)),
    // The headers of PEM keys in base64, as Kubernetes stores them.
    token("private_key", &["LS0tLS1CRUdJTiBQUklWQVRF", "LS0tLS1CRUdJTiBSU0EgUFJJ"], "+/=", AtLeast(40)),
    token("private_key", &["LS0tLS1CRUdJTiBFQyBQUklW", "LS0tLS1CRUdJTiBPUEVOU1NI"], "+/=", AtLeast(40)),
    token("pypi_token", &["pypi-AgE"], "_-", AtLeast(40)),
    token("sendgrid_key", &["SG."], "_-.", AtLeast(60)),
    token("slack_token", &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxc-", "xoxe-", "xapp-"], "-", AtLeast(16)),
    token("slack_token", &["xoxd-"], "%+/=", Random(30)),
    token("slack_webhook", &["hooks.slack.com/services/", "hooks.slack.com/triggers/", "hooks.slack.com/workflows/"], "/", AtLeast(30)),
    token("stripe_key", &["sk_live_", "sk_test_", "rk_live_", "rk_test_"], "", AtLeast(16)),
    token("stripe_key", &["whsec_"], "+/=", AtLeast(16)),
    token("vault_token", &["hvs.", "hvb.", "hvr."], "_-", AtLeast(24)),
    token("webhook", &["discord.com/api/webhooks/", "discordapp.com/api/webhooks/"], "/_-", Random(40)),
    token("webhook", &["hooks.zapier.com/hooks/catch/"], "/", Random(12)),
    token("webhook", &["webhook.office.com/webhookb2/"], "/@-", Random(60)),

    token(VENDOR, &["ops_eyJ"], "_-+/=", Random(40)),                         // 1Password
    token(VENDOR, &["aio_"], "", Exactly(28)),                                // Adafruit
    token(VENDOR, &["LTAI"], "", Exactly(20)),                                // Alibaba
    token(VENDOR, &["apify_api_"], "", Random(30)),                           // Apify
    token(VENDOR, &["AKCp", "cmVmdGtu"], "", Random(52)),                     // Artifactory
    token(VENDOR, &["ATATT3", "ATCTT3", "ATBB"], "_-=", Random(28)),          // Atlassian
    token(VENDOR, &["xaat-", "xapt-"], "-", Random(32)),                      // Axiom
    token(VENDOR, &["BBDC-"], "+/", Random(32)),                              // Bitbucket
    token(VENDOR, &["xkeysib-", "xsmtpsib-"], "-", Random(40)),               // Brevo
    token(VENDOR, &["bkua_", "bkct_"], "_-.", Random(30)),                    // Buildkite
    token(VENDOR, &["csk-"], "", Random(32)),                                 // Cerebras
    token(VENDOR, &["CCIPAT_", "CCIPRJ_"], "_", Random(30)),                  // CircleCI
    token(VENDOR, &["CLOJARS_"], "", Random(40)),                             // Clojars
    token(VENDOR, &["cfut_", "cfat_", "cfk_"], "_-", Random(32)),             // Cloudflare
    token(VENDOR, &["CFPAT-"], "_-", Random(32)),                             // Contentful
    token(VENDOR, &["ctx7sk-"], "-", Random(30)),                             // Context7
    token(VENDOR, &["cio"], "", Exactly(32)),                                 // crates.io
    token(VENDOR, &["dapi"], "-", Random(32)),                                // Databricks
    token(VENDOR, &["dop_v1_", "doo_v1_", "dor_v1_"], "", AtLeast(32)),       // DigitalOcean
    token(VENDOR, &["dckr_pat_", "dckr_oat_"], "_-", Random(20)),             // Docker
    token(VENDOR, &["eyJhdXRocyI6"], "+/=", AtLeast(24)),                     // Docker's logins in base64
    token(VENDOR, &["dp.st.", "dp.pt.", "dp.sa.", "dp.ct."], "_-.", Random(30)), // Doppler
    token(VENDOR, &["sl.u.", "sl.B"], "_-", Random(60)),                      // Dropbox
    token(VENDOR, &["duffel_live_", "duffel_test_"], "_-", Random(32)),       // Duffel
    token(VENDOR, &["dt0c01.", "dt0s16."], ".", Random(40)),                  // Dynatrace
    token(VENDOR, &["e2b_"], "", Random(32)),                                 // E2B
    token(VENDOR, &["EZAK", "EZTK"], "", Exactly(54)),                        // EasyPost
    token(VENDOR, &["sk_"], "_", Random(32)),                                 // ElevenLabs and others
    token(VENDOR, &["figd_"], "_-", Random(30)),                              // Figma
    token(VENDOR, &["fc-"], "", Exactly(32)),                                 // Firecrawl
    token(VENDOR, &["fw_"], "", Random(22)),                                  // Fireworks
    token(VENDOR, &["FLWSECK-", "FLWSECK_TEST-"], "-", Random(30)),           // Flutterwave
    token(VENDOR, &["fo1_", "fm1r_", "fm2_"], "_-+/=", Random(40)),           // Fly.io
    token(VENDOR, &["glsa_", "glc_"], "_+/=", Random(32)),                    // Grafana
    token(VENDOR, &["gsk_"], "", AtLeast(32)),                                // Groq
    token(VENDOR, &["HRKU-"], "_-", Random(30)),                              // Heroku
    token(VENDOR, &["pat-na1-", "pat-na2-", "pat-eu1-"], "-", Random(30)),    // HubSpot
    token(VENDOR, &["signkey-prod-", "signkey-test-"], "", Random(32)),       // Inngest
    token(VENDOR, &["jina_"], "_-", Random(40)),                              // Jina
    token(VENDOR, &["sk-lf-"], "-", Random(30)),                              // Langfuse
    token(VENDOR, &["lsv2_pt_", "lsv2_sk_"], "_", Random(30)),                // LangSmith
    token(VENDOR, &["lin_api_", "lin_oauth_"], "", Random(30)),               // Linear
    token(VENDOR, &["llx-"], "", Random(40)),                                 // LlamaCloud
    token(VENDOR, &["key-"], "", Exactly(32)),                                // Mailgun
    token(VENDOR, &["sk.eyJ"], "_-.", Random(40)),                            // Mapbox
    token(VENDOR, &["napi_", "npg_", "AVNS_"], "", Random(12)),               // Neon, Aiven
    token(VENDOR, &["nfp_"], "", Random(30)),                                 // Netlify
    token(VENDOR, &["NRAK-", "NRII-"], "_-", Random(24)),                     // New Relic
    token(VENDOR, &["ntn_", "secret_"], "", Random(32)),                      // Notion
    token(VENDOR, &["oy2"], "", Exactly(43)),                                 // NuGet
    token(VENDOR, &["nvapi-"], "_-", Random(40)),                             // NVIDIA
    token(VENDOR, &["sha256~"], "_-", Exactly(43)),                           // OpenShift
    token(VENDOR, &["pdl_live_apikey_", "pdl_sdbx_apikey_"], "_", Random(40)), // Paddle
    token(VENDOR, &["pplx-"], "", Random(32)),                                // Perplexity
    token(VENDOR, &["pcsk_"], "_", Random(32)),                               // Pinecone
    token(VENDOR, &["pscale_tkn_", "pscale_pw_", "pscale_oauth_"], "_-", Random(24)), // PlanetScale
    token(VENDOR, &["phx_"], "", Random(32)),                                 // PostHog
    token(VENDOR, &["PMAK-"], "-", Random(40)),                               // Postman
    token(VENDOR, &["pnu_", "pnb_"], "", Random(32)),                         // Prefect
    token(VENDOR, &["pul-"], "", Random(36)),                                 // Pulumi
    token(VENDOR, &["rnd_"], "", Random(24)),                                 // Render
    token(VENDOR, &["r8_"], "", Random(30)),                                  // Replicate
    token(VENDOR, &["re_"], "_", Random(30)),                                 // Resend
    token(VENDOR, &["rubygems_"], "", Random(40)),                            // RubyGems
    token(VENDOR, &["rpa_"], "", Random(40)),                                 // RunPod
    token(VENDOR, &["sntrys_", "sntryu_"], "_+/=", Random(40)),               // Sentry
    token(VENDOR, &["shippo_live_", "shippo_test_"], "", Random(32)),         // Shippo
    token(VENDOR, &["shpat_", "shpss_", "shpca_", "shppa_"], "", AtLeast(32)), // Shopify
    token(VENDOR, &["sqp_", "squ_", "sqa_"], "", Random(36)),                 // SonarQube
    token(VENDOR, &["sgp_"], "_", Random(36)),                                // Sourcegraph
    token(VENDOR, &["sq0atp-", "sq0csp-"], "_-", Random(20)),                 // Square
    token(VENDOR, &["sbp_", "sb_secret_"], "_-", Random(24)),                 // Supabase
    token(VENDOR, &["tskey-"], "-", Random(24)),                              // Tailscale
    token(VENDOR, &["tvly-"], "-", Random(20)),                               // Tavily
    token(VENDOR, &["tgp_v1_"], "_-", Random(32)),                            // Together
    token(VENDOR, &["tr_prod_", "tr_dev_", "tr_pat_"], "", Random(20)),       // Trigger.dev
    token(VENDOR, &["tfp_"], "_", Random(40)),                                // Typeform
    token(VENDOR, &["vcp_", "vck_", "vercel_blob_rw_"], "_", Random(24)),     // Vercel
    token(VENDOR, &["wandb_v1_"], "_", Random(32)),                           // Weights & Biases
    token(VENDOR, &["xai-"], "", AtLeast(32)),                                // xAI
];

/// Tokens whose fixed part is in the middle: that part, and the least length before and after it.
pub(crate) const INFIXES: &[(&str, usize, usize)] = &[
    (":AA", 8, 32),        // Telegram
    (".atlasv1.", 14, 40), // Terraform
    ("7Q~", 3, 31),        // Microsoft Entra
    ("8Q~", 3, 31),
    ("JQQJ99", 52, 20), // Azure
];

/// How a Discord bot's token starts, which is with the bot's id in base64.
pub(crate) const DISCORD_STARTS: Words = words! { MTA MTE MTI MTM MTQ MTU MTY };
