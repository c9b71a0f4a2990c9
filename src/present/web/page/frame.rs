//! What stands around every view.

use maud::{Markup, html};

use super::link::View;
use super::parts::cores::patterns;
use super::{SIGN_IN, Visit};

fn document(title: Markup, head: Markup, body: Markup) -> Markup {
    crate::present::html::document(html! { (title) "supercollector" }, head, body)
}

pub fn frame(Visit { site, link, zone, .. }: &Visit, body: Markup) -> Markup {
    let (current, pool) = (link.view().unwrap_or(View::Overview), link.get("pool"));
    let views =
        View::ALL.into_iter().filter(|(view, ..)| site.keeps_history || ![View::Report, View::Changes].contains(view));
    let title = html! {
        @for (_, _, title) in View::ALL.into_iter().skip(1).filter(|(view, ..)| *view == current) { (title) " · " }
        @for name in link.get("machine").into_iter().chain(pool) { (name) " · " }
    };
    let head = html! { link rel="stylesheet" href="page.css"; script type="module" src="page.js" {} };
    let body = html! {
        a.skip href="#main" { "Skip to the content" }
        header {
            h1 {
                a href=(link.to(View::Overview).without(&["pool"])) { "supercollector" }
                @if let Some(pool) = pool { " / " a href=(link.to_pool(pool)) { bdi { (pool) } } }
                @if let Some(machine) = link.get("machine") { " / " bdi { (machine) } }
            }
            nav aria-label="Views" {
                @for (view, _, title) in views { a href=(link.to(view)) aria-current=[(view == current).then_some("page")] { (title) } }
                @if pool.is_some() { a #all-pools href=(link.without(&["pool", "machine", "slot", "page"])) { "All pools" } }
            }
        }
        p #offline .alert role="alert" hidden { "⚠ The server does not answer. What is below is out of date." }
        p #refused .alert role="alert" hidden {
            "⚠ The server no longer accepts your token, so what is below is out of date. " a href={ "." (SIGN_IN) } { "Give a new one" } "."
        }
        main #main {
            @if site.is_simulated { p.note { "This is the demo. Its pools are simulated, and their past is invented." } }
            (body)
        }
        p #held .note role="status" hidden { "The selected figures have changed. They stay as they were while they are selected." }
        footer.quiet {
            span {
                "All times are in " span #zone { (zone.iana_name().unwrap_or("UTC")) } ". "
                // Only the script knows the reader's own.
                a #own-zone href=(link.pinned(zone)) hidden {}
            }
            nav aria-label="For programs" { a href="api/v1/totals?by=pool" { "JSON" } a href="metrics" { "Metrics" } }
        }
        (patterns())
    };
    document(title, head, body)
}

/// The style sheet would be refused too.
pub fn refusal(has_token: bool) -> Markup {
    let body = html! {
        h1 { @if has_token { "That token is wrong" } @else { "This page needs a token" } }
        p { a href={ "." (SIGN_IN) } { "Sign in" } " with any user name, and the token as the password." }
        p { "The token is in the file that the server was given as " code { "--http-token" } "." }
    };
    document(Markup::default(), Markup::default(), body)
}

pub fn refusal_because(cause: &str) -> Markup {
    document(
        Markup::default(),
        Markup::default(),
        html! { h1 { "This page is not served" } p { "The cause: " (cause) "." } },
    )
}
