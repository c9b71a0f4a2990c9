//! Headless Chromium, driven through its WebDriver.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Daemon, eventually, free_port};

pub struct Browser {
    session: String,
    _driver: Daemon,
}

fn post(url: &str, body: Value) -> Result<Value, ureq::Error> {
    let request = ureq::post(url).config().proxy(None).build();
    Ok(request.send_json(body)?.body_mut().read_json::<Value>()?["value"].take())
}

impl Browser {
    pub fn start() -> Self {
        let port = free_port();
        let driver = Daemon::start(Command::new("chromedriver").arg(format!("--port={port}")));
        let mut flags =
            vec!["--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update"];
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let wanted = json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": flags}}}});
        let url = format!("http://127.0.0.1:{port}/session");
        let opened = eventually(|| post(&url, wanted.clone()));
        Self { session: format!("{url}/{}", opened["sessionId"].as_str().unwrap()), _driver: driver }
    }

    fn command(&self, path: &str, body: Value) -> Value {
        post(&format!("{}/{path}", self.session), body).unwrap()
    }

    pub fn open(&self, url: &str) {
        self.command("url", json!({ "url": url }));
    }

    pub fn emulate(&self, method: &str, params: Value) {
        self.command("goog/cdp/execute", json!({ "cmd": format!("Emulation.{method}"), "params": params }));
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.command("execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    /// Waits until the first element that matches shows `text`.
    #[track_caller]
    pub fn shows(&self, selector: &str, text: &str) {
        eventually(|| {
            let shown = self.evaluate(&format!("document.querySelector({})?.innerText", json!(selector)));
            shown.as_str().filter(|shown| shown.contains(text)).map(drop).ok_or(shown.clone())
        });
    }

    /// A refresh may replace the element in between, and then this looks again.
    fn act(&self, selector: &str, action: &str, body: Value) {
        eventually(|| {
            let found = self.command("element", json!({ "using": "css selector", "value": selector }));
            let element = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
            post(&format!("{}/element/{element}/{action}", self.session), body.clone())
        });
    }

    pub fn click(&self, selector: &str) {
        self.act(selector, "click", json!({}));
    }

    pub fn type_into(&self, selector: &str, text: &str) {
        self.act(selector, "value", json!({ "text": text }));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = ureq::delete(&self.session).config().proxy(None).build().call();
    }
}
