//! Forms and choices. Each leads to a URL.

use maud::{Markup, html};

use crate::present::web::page::link::Link;

pub struct Field {
    name: &'static str,
    markup: Markup,
}

impl Field {
    /// `example` shows while it is empty.
    pub fn text(link: &Link, name: &'static str, label: &str, example: &str) -> Self {
        let markup = html! { label.wide[example.len() > 24] {
            (label) input name=(name) value=[link.get(name)] placeholder=(example) spellcheck="false" autocapitalize="off";
        } };
        Self { name, markup }
    }

    pub fn lines(link: &Link, name: &'static str, label: &str, example: &str) -> Self {
        let markup = html! { label.wide {
            (label) textarea name=(name) rows="2" placeholder=(example) spellcheck="false" { (link.get(name).unwrap_or_default()) }
        } };
        Self { name, markup }
    }

    /// `kind` is the type of the input. A browser that lacks it shows one for text.
    pub fn typed(kind: &str, name: &'static str, label: &str, value: &str) -> Self {
        Self { name, markup: html! { label { (label) input type=(kind) name=(name) value=(value); } } }
    }

    /// Each option is a value and its words. A value that is none of them is offered too.
    pub fn select<'a>(
        link: &Link,
        name: &'static str,
        label: &str,
        options: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let (options, given): (Vec<_>, _) = (options.into_iter().collect(), link.get(name));
        let markup = html! { label { (label) select name=(name) {
            @for &(value, words) in &options { option value=(value) selected[given == Some(value)] { (words) } }
            @if let Some(other) = given.filter(|given| options.iter().all(|(value, _)| value != given)) { option selected { (other) } }
        } } };
        Self { name, markup }
    }
}

/// It leads to the first page of `link`, with the values of its fields, and to the element `anchor`.
pub fn form(link: &Link, anchor: &str, fields: &[Field], action: &str) -> Markup {
    let own: Vec<_> = fields.iter().map(|field| field.name).chain(["page"]).collect();
    html! { form autocomplete="off" action={ "./" @if !anchor.is_empty() { "#" (anchor) } } {
        @for (name, value) in link.without(&own).pairs() { input type="hidden" name=(name) value=(value); }
        @for field in fields { (field.markup) }
        button { (action) }
    } }
}

/// Links of which one is the `current`. Each option is a value of the parameter `name`, and its words.
pub fn choice(link: &Link, anchor: &str, name: &str, current: &str, options: &[(&str, &str)]) -> Markup {
    html! { nav aria-label=(name) { @for &(value, words) in options {
        a href={ (link.without(&["page"]).with(name, value)) @if !anchor.is_empty() { "#" (anchor) } }
            aria-current=[(value == current).then_some("true")] { (words) }
    } } }
}
