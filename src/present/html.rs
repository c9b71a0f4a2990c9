//! What every document of HTML starts and ends with.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::base::text::printable_lines;

/// Control characters are escaped here, in one place that no view can forget.
pub fn document(title: Markup, head: Markup, body: Markup) -> Markup {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                link rel="icon" href="data:,";
                (head)
            }
            body { (body) }
        }
    };
    PreEscaped(printable_lines(&document.0))
}
