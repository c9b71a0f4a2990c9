//! Tables, which the parameters `find`, `sort` and `page` steer.

use std::borrow::{Borrow, Cow};
use std::cmp::Ordering;
use std::rc::Rc;

use maud::{Markup, html};

use crate::base::units::{NO_FIGURE, count};
use crate::model::summary::Figure;
use crate::present::answers::{columns, figures};
use crate::present::web::page::link::Link;
use crate::query::{FigureValues, QueryError};

pub const PAGE_ROWS: usize = 100;

type Read<'a, R, T> = Box<dyn Fn(&R) -> T + 'a>;

type ReadText<'a, R> = Box<dyn Fn(&R) -> Cow<'_, str> + 'a>;
type ClassOf<R> = fn(&R) -> &'static str;

enum Content<'a, R> {
    Text(ReadText<'a, R>),
    Number(Read<'a, R, Option<f64>>, fn(f64) -> String),
    /// It has only its markup.
    Opaque,
}

/// What a row is sorted by.
enum SortKey {
    Text(Box<str>),
    Number(f64),
    Unknown,
}

impl SortKey {
    /// What is unknown comes last either way, and `pool2` before `pool10`.
    fn compare(&self, other: &Self, is_downwards: bool) -> Ordering {
        let turned = |order: Ordering| if is_downwards { order.reverse() } else { order };
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => turned(alphanumeric_sort::compare_str(a, b)),
            (Self::Number(a), Self::Number(b)) => turned(a.total_cmp(b)),
            (a, b) => matches!(a, Self::Unknown).cmp(&matches!(b, Self::Unknown)),
        }
    }
}

pub struct Column<'a, R> {
    pub title: String,
    /// Its word in `sort`. Empty if it has none.
    pub key: String,
    content: Content<'a, R>,
    markup: Option<Read<'a, R, Markup>>,
    class: Option<&'static str>,
}

pub fn whole(number: f64) -> String {
    count(number as u64)
}

/// It is sorted by under its name in JSON.
impl<'a, R: 'a> From<columns::Column<'a, R>> for Column<'a, R> {
    fn from(columns::Column { key, title, is_text, cell }: columns::Column<'a, R>) -> Self {
        if is_text {
            return Self::new(&title, Content::Text(Box::new(move |row| cell(row).for_people().into()))).keyed(&key);
        }
        let cell = Rc::new(cell);
        let shown = cell.clone();
        Self::number(&title, whole, move |row| cell(row).number())
            .keyed(&key)
            .shown(move |row| html! { (shown(row).for_people()) })
    }
}

impl<'a, R: 'a> Column<'a, R> {
    fn new(title: &str, content: Content<'a, R>) -> Self {
        Self { title: title.into(), key: title.to_lowercase().replace(' ', "_"), content, markup: None, class: None }
    }

    pub fn text(title: &str, read: impl Fn(&R) -> &str + 'a) -> Self {
        Self::new(title, Content::Text(Box::new(move |row| read(row).into())))
    }

    pub fn number(title: &str, show: fn(f64) -> String, read: impl Fn(&R) -> Option<f64> + 'a) -> Self {
        Self::new(title, Content::Number(Box::new(read), show)).classed("number")
    }

    pub fn count(title: &str, read: impl Fn(&R) -> Option<u64> + 'a) -> Self {
        Self::number(title, whole, move |row| read(row).map(|count| count as f64))
    }

    /// It is sorted by under the figure's name in JSON.
    pub fn figure(title: &str, figure: Figure, measures: fn(&R) -> &FigureValues) -> Self {
        columns::Column::<'a>::within(figures::column(title, figure), measures).into()
    }

    pub fn markup(title: &str, markup: impl Fn(&R) -> Markup + 'a) -> Self {
        Self::new(title, Content::Opaque).keyed("").shown(markup)
    }

    pub fn shown(self, markup: impl Fn(&R) -> Markup + 'a) -> Self {
        Self { markup: Some(Box::new(markup)), ..self }
    }

    pub fn keyed(self, key: &str) -> Self {
        Self { key: key.into(), ..self }
    }

    pub fn classed(self, class: &'static str) -> Self {
        Self { class: Some(class), ..self }
    }

    fn is_number(&self) -> bool {
        self.class == Some("number")
    }

    fn cell(&self, row: &R) -> Markup {
        let content = match (&self.markup, &self.content) {
            (Some(markup), _) => markup(row),
            (_, Content::Text(read)) => html! { (read(row)) },
            (_, Content::Number(read, show)) => html! { (read(row).map_or(NO_FIGURE.into(), show)) },
            (_, Content::Opaque) => Markup::default(),
        };
        // The style sheet can limit the width only of something in a cell.
        let content = if self.class.is_none() {
            html! { span.text { (content) } }
        } else {
            content
        };
        html! { td class=[self.class] data-label=[self.is_number().then_some(&self.title)] { (content) } }
    }

    fn key_of(&self, row: &R) -> SortKey {
        match &self.content {
            Content::Text(read) => SortKey::Text(read(row).to_lowercase().into()),
            Content::Number(read, _) => read(row).map_or(SortKey::Unknown, SortKey::Number),
            Content::Opaque => SortKey::Unknown,
        }
    }

    /// The first click puts the largest numbers first.
    fn header(&self, sorting: Option<(&Link, &str, &str)>) -> Markup {
        let Some((link, anchor, sort)) = sorting.filter(|_| !self.key.is_empty()) else {
            return html! { th scope="col" class=[self.is_number().then_some("number")] { (self.title) } };
        };
        let (own, is_downwards) = (sort.trim_start_matches('-') == self.key, sort.starts_with('-'));
        let next =
            format!("{}{}", if (own && !is_downwards) || (!own && self.is_number()) { "-" } else { "" }, self.key);
        let order = own.then_some(if is_downwards { "descending" } else { "ascending" });
        html! { th scope="col" class=[self.is_number().then_some("number")] aria-sort=[order] {
            a href={ (link.without(&["page"]).with("sort", &next)) "#" (anchor) } { (self.title) }
        } }
    }
}

pub struct Table<'a, R> {
    columns: Vec<Column<'a, R>>,
    /// Of the table, and of a row.
    classes: Option<(&'static str, ClassOf<R>)>,
    total: Option<R>,
}

/// Kinds like `machine_new` are shown with a space.
fn as_found(text: &str) -> String {
    text.to_lowercase().replace('_', " ")
}

pub fn download(link: &Link) -> Markup {
    html! { a #csv href=(link.without(&["page"]).with("format", "csv")) { "Download CSV" } }
}

/// Counted from 0.
pub fn page_of(link: &Link) -> usize {
    link.get("page").and_then(|page| page.parse::<u16>().ok()).map_or(0, |page| usize::from(page).saturating_sub(1))
}

pub fn pager(link: &Link, anchor: &str, page: usize, shown: usize, has_more: bool, all: Option<usize>) -> Markup {
    let to = |page: usize| format!("{}#{anchor}", link.with("page", &(page + 1).to_string()));
    html! { @if page > 0 || has_more { nav.pager aria-label="Pages" {
        @if page > 0 { a href=(to(page - 1)) rel="prev" { "← Previous" } }
        span { (count((page * PAGE_ROWS + 1) as u64)) " to " (count((page * PAGE_ROWS + shown) as u64)) @if let Some(all) = all { " of " (count(all as u64)) } }
        @if has_more { a href=(to(page + 1)) rel="next" { "Next →" } }
    } } }
}

impl<'a, R: 'a> Table<'a, R> {
    pub fn new(columns: impl IntoIterator<Item = Column<'a, R>>) -> Self {
        Self { columns: columns.into_iter().collect(), classes: None, total: None }
    }

    /// The style sheet lays it out, and it does not scroll by itself.
    pub fn classed(self, class: &'static str, of_row: ClassOf<R>) -> Self {
        Self { classes: Some((class, of_row)), ..self }
    }

    pub fn with_total(self, total: R) -> Self {
        Self { total: Some(total), ..self }
    }

    /// The first rows, as they are.
    pub fn plain(&self, rows: &[R]) -> Markup {
        let (shown, rest) = rows.split_at(rows.len().min(PAGE_ROWS));
        html! { (self.draw(shown, None)) @if !rest.is_empty() { p.quiet { (count(rest.len() as u64)) " more rows are not shown." } } }
    }

    /// With headers that sort, for rows that someone else has sorted. `anchor` is the id of its section.
    pub fn sorted_by(&self, link: &Link, anchor: &str, sort: &str, rows: &[R]) -> Markup {
        self.draw(rows, Some((link, anchor, sort)))
    }

    /// The page of the rows that the link asks for. Those that it does not tell apart stay in their order.
    pub fn browsed(&self, link: &Link, anchor: &str, usual_sort: &str, rows: Vec<R>) -> Markup {
        self.browsed_by_place(link, anchor, usual_sort, rows.len(), |place| &rows[place])
    }

    /// The same for `all` rows that are made when they are read. Only those of the page are held together.
    pub fn browsed_by_place<Made: Borrow<R>>(
        &self,
        link: &Link,
        anchor: &str,
        usual_sort: &str,
        all: usize,
        row_at: impl Fn(usize) -> Made,
    ) -> Markup {
        let (sort, find) = (link.get("sort").unwrap_or(usual_sort), link.get("find").map(str::trim));
        let (rows, column) = (self.places(link, usual_sort, all, &row_at), self.column_of(sort));
        let page = page_of(link).min(rows.len().saturating_sub(1) / PAGE_ROWS);
        let shown: Vec<_> = rows.iter().skip(page * PAGE_ROWS).take(PAGE_ROWS).map(|&place| row_at(place)).collect();
        let has_more = rows.len() > (page + 1) * PAGE_ROWS;
        html! {
            @if column.is_none() && !sort.is_empty() { p.note { "There is no column “" (sort) "” to sort by." } }
            @if let Some(find) = find { p.quiet { "Rows with “" (find) "” in them: " (count(rows.len() as u64)) "." @if self.total.is_some() { " The total is of all rows." } } }
            @if !rows.is_empty() || self.total.is_some() { (self.draw(&shown, Some((link, anchor, sort)))) }
            (pager(link, anchor, page, shown.len(), has_more, Some(rows.len())))
        }
    }

    /// The same rows in the same order, with the `columns` of the command. Times are in the zone of the page.
    pub fn csv<Made: Borrow<R>>(
        &self,
        (link, usual_sort): (&Link, &str),
        columns: Vec<columns::Column<'_, R>>,
        all: usize,
        row_at: impl Fn(usize) -> Made,
    ) -> Result<Vec<u8>, QueryError> {
        let (mut bytes, rows) = (Vec::new(), self.places(link, usual_sort, all, &row_at).into_iter().map(&row_at));
        columns::write_csv(columns.into_iter().map(columns::Column::in_local_time), rows, &mut bytes)
            .map_err(|error| QueryError::Refused(error.to_string()))?;
        Ok(bytes)
    }

    fn column_of(&self, sort: &str) -> Option<&Column<'a, R>> {
        let is_meant = |column: &&Column<'_, R>| {
            [&column.key, &column.title].iter().any(|own| own.eq_ignore_ascii_case(sort.trim_start_matches('-')))
        };
        self.columns.iter().filter(|column| !column.key.is_empty()).find(is_meant)
    }

    /// Of the rows that the link finds, in its order.
    fn places<Made: Borrow<R>>(
        &self,
        link: &Link,
        usual_sort: &str,
        all: usize,
        row_at: &impl Fn(usize) -> Made,
    ) -> Vec<usize> {
        let (mut rows, sort) = (Vec::from_iter(0..all), link.get("sort").unwrap_or(usual_sort));
        if let Some(find) = link.get("find").map(str::trim).map(as_found) {
            rows.retain(|&place| self.texts(row_at(place).borrow()).any(|text| as_found(&text).contains(&find)));
        }
        let Some(column) = self.column_of(sort) else { return rows };
        let mut keyed: Vec<_> = rows.iter().map(|&place| (column.key_of(row_at(place).borrow()), place)).collect();
        keyed.sort_unstable_by(|(a, first), (b, second)| a.compare(b, sort.starts_with('-')).then(first.cmp(second)));
        keyed.into_iter().map(|(_, place)| place).collect()
    }

    fn texts<'r>(&self, row: &'r R) -> impl Iterator<Item = Cow<'r, str>> {
        self.columns
            .iter()
            .filter_map(|column| if let Content::Text(read) = &column.content { Some(read(row)) } else { None })
    }

    /// The script tells rows apart by their first text.
    fn draw(&self, rows: &[impl Borrow<R>], sorting: Option<(&Link, &str, &str)>) -> Markup {
        let table = html! { table class=[self.classes.map(|(class, _)| class)] {
            thead { tr { @for column in &self.columns { (column.header(sorting)) } } }
            tbody { @for row in rows.iter().map(Borrow::borrow) {
                tr class=[self.classes.map(|(_, of_row)| of_row(row))] data-key=[self.texts(row).next()] {
                    @for column in &self.columns { (column.cell(row)) }
                }
            } }
            @if let Some(total) = &self.total { tfoot { tr {
                th scope="row" { "Total" }
                @for column in &self.columns[1..] { @if column.is_number() { (column.cell(total)) } @else { td {} } }
            } } }
        } };
        if self.classes.is_some() {
            table
        } else {
            html! { div.scroll { (table) } }
        }
    }
}
