//! `pages`: the first page of a search, with hits and misses framed.

use super::cells::{Cell, Cells};
use super::chart::{Layout, TICK_FONT, draw_title};
use super::data::FigureData;
use super::pictures::{FramedRow, MAX_SHEETS, draw_tiles, to_swatch};
use super::render::{Align, Scene};
use crate::data::Classes;
use crate::data::images::sheet::{NON_RELEVANT_COLOUR, QUERY_COLOUR, RELEVANT_COLOUR};
use crate::report::grid::{self, Grid};
use crate::report::scores::Summary;
use crate::results::{Output, StoredImages};
use crate::retrieval::Search;
use crate::spec::views::{Figure, QueryRule};

/// The side length of a tile in PNG pixels.
const TILE_SIDE: u32 = 120;
/// The number of classes that get a query if `queries` is empty.
const DEFAULT_QUERY_COUNT: usize = 2;

pub fn draw(
    figure_data: &mut FigureData,
    summary: &Summary<'_>,
    figure: &Figure,
) -> anyhow::Result<()> {
    let searches = |output| match output {
        Output::Retrieval(retrieved) => Some(retrieved.searches),
        Output::Clustering(_) => None,
    };
    let mut cells = Cells::read(figure_data, summary, figure, "ranking", searches)?;
    let views = cells.load_dataset_views(figure_data, summary)?;
    let page_size = figure.images.unwrap_or(36);
    let (mut pages, mut column_count) = (Vec::new(), 1);
    for cells in cells.cells.chunk_by(|a, b| a.id.dataset == b.id.dataset) {
        let (dataset, view) = (&cells[0].id.dataset, &views[&cells[0].id.dataset]);
        let (Some(pictures), Some(classes)) = (&view.pictures, &view.classes) else {
            figure_data.add_omission(format!("{dataset} has no images with classes."));
            continue;
        };
        let evaluator = RelevanceEvaluator { classes, page_size };
        let names = match figure.queries.is_empty() {
            true => &classes.names[..classes.names.len().min(DEFAULT_QUERY_COUNT)],
            false => &figure.queries,
        };
        if figure.queries.is_empty() && names.len() < classes.names.len() {
            figure_data.add_omission(format!(
                "Only the first {DEFAULT_QUERY_COUNT} of the {} classes of {dataset} have a query; \
                 `queries` chooses them.",
                classes.names.len()
            ));
        }
        let first = cells
            .iter()
            .find_map(|cell| cell.content.as_deref())
            .unwrap_or_default();
        for class in names {
            let Some(query) = evaluator.choose_query(first, class, figure.rule) else {
                figure_data.add_omission(format!("{dataset} has no query of the class {class}."));
                continue;
            };
            pages.extend(cells.iter().enumerate().map(|(index, cell)| ResultPage {
                cell,
                class,
                query,
                shows_query: index == 0,
                evaluator,
                pictures,
            }));
        }
        column_count = if cells.len() == 4 {
            2
        } else {
            cells.len().min(3)
        };
    }
    figure_data.truncate_items(&mut pages, MAX_SHEETS, "pages");
    let columns = [
        "dataset", "method", "params", "class", "query", "rank", "row", "relevant",
    ];
    figure_data.table = Grid::with_header(columns);
    let panels: Vec<Scene> = pages.iter().map(|page| page.draw(figure_data)).collect();
    figure_data.page.body =
        Layout::new(panels.len(), figure.across.or(Some(column_count))).arrange_panels(panels);
    for (frame, text) in [
        (QUERY_COLOUR, "query"),
        (RELEVANT_COLOUR, "of its class"),
        (
            NON_RELEVANT_COLOUR,
            "of another class, with a filled corner",
        ),
    ] {
        figure_data.add_legend_entry(to_swatch(frame), text);
    }
    let rule = match figure.rule {
        QueryRule::First => "that comes first",
        QueryRule::Median => "with the median number of hits for the first method",
        QueryRule::Best => "with most hits for the first method",
        QueryRule::Worst => "with fewest hits for the first method",
    };
    figure_data.add_footnote(format!("Each query is the one of its class {rule}."));
    Ok(())
}

/// Evaluates the relevance of first-page results by class.
#[derive(Clone, Copy)]
struct RelevanceEvaluator<'a> {
    classes: &'a Classes,
    page_size: usize,
}

impl RelevanceEvaluator<'_> {
    /// Lists the rows on the first page, and whether each is relevant.
    fn list_results(&self, search: &Search) -> Vec<(usize, bool)> {
        let class = |row: u32| self.classes.codes.get(row as usize);
        let rows = search.ranking.iter().take(self.page_size);
        rows.map(|&row| (row as usize, class(row) == class(search.query)))
            .collect()
    }

    fn count_hits(&self, search: &Search) -> usize {
        self.list_results(search)
            .iter()
            .filter(|(_, hit)| *hit)
            .count()
    }

    fn choose_query(&self, searches: &[Search], class: &str, rule: QueryRule) -> Option<u32> {
        let code = self.classes.names.iter().position(|name| name == class)? as u32;
        let is_in_class =
            |search: &&Search| self.classes.codes.get(search.query as usize) == Some(&code);
        let mut candidates: Vec<&Search> = searches.iter().filter(is_in_class).collect();
        if rule != QueryRule::First {
            candidates.sort_by_cached_key(|search| self.count_hits(search));
        }
        let index = match rule {
            QueryRule::First | QueryRule::Worst => 0,
            QueryRule::Median => candidates.len() / 2,
            QueryRule::Best => candidates.len().saturating_sub(1),
        };
        candidates.get(index).map(|search| search.query)
    }
}

/// One method's results for one query.
struct ResultPage<'a> {
    cell: &'a Cell<Vec<Search>>,
    class: &'a str,
    query: u32,
    shows_query: bool,
    evaluator: RelevanceEvaluator<'a>,
    pictures: &'a StoredImages,
}

impl ResultPage<'_> {
    fn draw(&self, figure_data: &mut FigureData) -> Scene {
        let mut searches = self.cell.content.iter().flatten();
        let search = searches.find(|search| search.query == self.query);
        let results = search
            .map(|search| self.evaluator.list_results(search))
            .unwrap_or_default();
        for (rank, &(row, hit)) in results.iter().enumerate() {
            let [query, rank, row] =
                [self.query as usize, rank, row].map(|index| grid::Cell::exact((index + 1) as f64));
            let [class, hit] = [self.class, &hit.to_string()].map(grid::Cell::text);
            figure_data
                .table
                .rows
                .push(self.cell.build_row([class, query, rank, row, hit]));
        }
        let to_framed_row = |&(row, hit): &(usize, bool)| {
            (
                row,
                Some(if hit {
                    RELEVANT_COLOUR
                } else {
                    NON_RELEVANT_COLOUR
                }),
            )
        };
        let lines = results.chunks((self.evaluator.page_size - 1).isqrt() + 1);
        let lines: Vec<Vec<FramedRow>> = lines
            .map(|line| line.iter().map(to_framed_row).collect())
            .collect();
        let mut scene = draw_tiles(figure_data, self.pictures, &lines, TILE_SIDE);
        let mut title = self.cell.title.clone();
        if let Some(search) = search {
            title += &format!(
                "\n{} of {} relevant",
                self.evaluator.count_hits(search),
                results.len()
            );
        }
        let width = scene.width().max(120.0);
        draw_title(&mut scene, &title, width);
        if self.shows_query {
            let query = [vec![(self.query as usize, Some(QUERY_COLOUR))]];
            let mut query = draw_tiles(figure_data, self.pictures, &query, TILE_SIDE * 3 / 2);
            let [width, height] = query.high;
            draw_title(&mut query, "Query", width);
            let lines = TICK_FONT.wrap_text(self.class, width, 3);
            query.add_text_lines(
                &lines,
                [width / 2.0, height],
                TICK_FONT.with_alignment(Align::Middle),
            );
            scene.add_scene(query, [-width - 16.0, 0.0]);
        }
        scene
    }
}
