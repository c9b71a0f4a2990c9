//! Headless Chromium or Firefox, driven through its WebDriver.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Daemon, Server, eventually, free_port};

const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const HOME: &str = "\u{e011}";
pub const RIGHT: &str = "\u{e014}";

pub struct Browser {
    session: String,
    _driver: Daemon,
}

fn post(url: &str, body: Value) -> anyhow::Result<Value> {
    let mut response = ureq::post(url).config().proxy(None).http_status_as_error(false).build().send_json(&body)?;
    let value = response.body_mut().read_json::<Value>()?["value"].take();
    anyhow::ensure!(response.status().is_success(), "{} for {body}", value["message"]);
    Ok(value)
}

impl Browser {
    pub fn start() -> Self {
        let mut flags =
            vec!["--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update"];
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        Self::of("chromedriver", json!({"goog:chromeOptions": {"args": flags}}))
    }

    pub fn firefox() -> Self {
        let offline = json!({"network.proxy.type": 0, "network.dns.disabled": true});
        Self::of(
            "geckodriver",
            json!({"moz:firefoxOptions": {"binary": "/usr/lib/firefox-esr/firefox-esr", "args": ["-headless"], "prefs": offline}}),
        )
    }

    fn of(driver: &str, options: Value) -> Self {
        let (port, wanted) = (free_port(), json!({"capabilities": {"alwaysMatch": options}}));
        let mut command = Command::new(driver);
        command.arg(format!("--port={port}")).args((driver == "geckodriver").then_some("--websocket-port=0"));
        let driver = Daemon::start(&mut command);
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

    /// `query` is all after the question mark.
    pub fn visit(&self, server: &Server, query: &str) {
        self.open(&format!("http://{}/?{query}", server.http));
    }

    pub fn become_phone(&self) {
        self.emulate(
            "setDeviceMetricsOverride",
            json!({"width": 320, "height": 640, "deviceScaleFactor": 2, "mobile": true}),
        );
    }

    pub fn emulate(&self, method: &str, params: Value) {
        self.command("goog/cdp/execute", json!({ "cmd": format!("Emulation.{method}"), "params": params }));
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.try_evaluate(expression).unwrap()
    }

    /// It may fail while one page gives way to the next.
    fn try_evaluate(&self, expression: &str) -> anyhow::Result<Value> {
        post(&format!("{}/execute/sync", self.session), json!({ "script": format!("return {expression}"), "args": [] }))
    }

    /// What each element that matches shows. Tabs part the cells of a row.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let found = self.evaluate(&format!(
            "[...document.querySelectorAll({})].map(own => own.innerText ?? own.textContent)",
            json!(selector)
        ));
        serde_json::from_value(found).unwrap()
    }

    #[track_caller]
    pub fn awaits(&self, expression: &str, expected: impl Into<Value>) {
        let expected = expected.into();
        eventually(|| match self.try_evaluate(expression) {
            Ok(found) if found == expected => Ok(()),
            other => Err(other),
        });
    }

    /// A `mouse` or a `touch` goes down and comes up, at these shares of an element's width.
    pub fn stroke(&self, pointer: &str, selector: &str, [from, to]: [f64; 2]) {
        let element = format!("document.querySelector({})", json!(selector));
        let place = self.evaluate(&format!(
            "({element}.scrollIntoView({{block: 'center'}}), {element}.getBoundingClientRect().toJSON())"
        ));
        let [left, top, width] = ["left", "top", "width"].map(|name| place[name].as_f64().unwrap());
        let at = |share: f64| json!({"type": "pointerMove", "x": (left + share * width) as i64, "y": top as i64 + 10});
        let actions =
            json!([at(from), {"type": "pointerDown", "button": 0}, at(to), {"type": "pointerUp", "button": 0}]);
        let source =
            json!({"type": "pointer", "id": pointer, "parameters": {"pointerType": pointer}, "actions": actions});
        self.command("actions", json!({ "actions": [source] }));
    }

    /// The mouse goes down on an element, and comes up only after `meanwhile`.
    pub fn click_slowly(&self, selector: &str, meanwhile: impl FnOnce()) {
        let found = self.command("element", json!({ "using": "css selector", "value": selector }));
        let act = |actions| {
            self.command("actions", json!({"actions": [{"type": "pointer", "id": "mouse", "actions": actions}]}))
        };
        act(json!([{"type": "pointerMove", "origin": found, "x": 0, "y": 0}, {"type": "pointerDown", "button": 0}]));
        meanwhile();
        act(json!([{"type": "pointerUp", "button": 0}]));
    }

    /// To whatever has the focus.
    pub fn press(&self, keys: &str) {
        let actions = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        self.command(
            "actions",
            json!({"actions": [{"type": "key", "id": "keys", "actions": Value::from_iter(actions)}]}),
        );
    }

    /// Presses Tab until an element that matches has the focus.
    #[track_caller]
    pub fn tab_to(&self, selector: &str) {
        let has_focus = |_| {
            self.press(TAB);
            self.evaluate(&format!("document.activeElement.matches({})", json!(selector))) == true
        };
        assert!((0..80).any(has_focus), "the keyboard does not reach {selector}");
    }

    /// Waits until the first element that matches shows `text`.
    #[track_caller]
    pub fn shows(&self, selector: &str, text: &str) {
        eventually(|| match self.try_evaluate(&format!("document.querySelector({})?.innerText", json!(selector))) {
            Ok(Value::String(shown)) if shown.contains(text) => Ok(()),
            other => Err((selector, other)),
        });
    }

    /// A refresh may replace the element in between, and then this looks again.
    fn act(&self, selector: &str, action: &str, body: Value) {
        // The page's scripts run only once it has been read.
        self.awaits("document.readyState", "complete");
        eventually(|| {
            let wanted = json!({ "using": "css selector", "value": selector });
            let found = post(&format!("{}/element", self.session), wanted)?;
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
