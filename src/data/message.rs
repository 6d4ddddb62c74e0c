//! Formatting helpers for the messages of the readers and of type inference.

/// Formats how to set the option `key` to `value`, on the command line and in a spec.
pub fn format_option(key: &str, value: &str) -> String {
    let argument = quote_for_shell(value);
    format!("`--{key} {argument}` (in a spec, `{key} = {value:?}`)")
}

/// Formats how to add `item` to the list option `key`, on the command line and in a spec.
pub fn format_list_option(key: &str, item: &str) -> String {
    let argument = quote_for_shell(item);
    format!("`--{key} {argument}` (in a spec, `{key} = [{item:?}]`)")
}

/// Quotes `text` as a single shell argument, if it needs quoting.
pub fn quote_for_shell(text: &str) -> String {
    let is_safe = |character: char| character.is_alphanumeric() || "_-./+=".contains(character);
    if !text.is_empty() && text.chars().all(is_safe) {
        return text.to_owned();
    }
    format!("'{}'", sanitize_text(text).replace('\'', r"'\''"))
}

/// Replaces the control characters in `text`, which a terminal would interpret, with spaces.
pub fn sanitize_text(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Trims, sanitises and truncates `text` for quoting in a message.
pub fn format_excerpt(text: &str) -> String {
    const MAX_CHARS: usize = 40;
    match text.trim().char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}…", sanitize_text(&text.trim()[..end])),
        None => sanitize_text(text.trim()),
    }
}

/// Joins the first of `names` with commas, followed by the count of the others.
pub fn format_names<S: AsRef<str>>(names: &[S]) -> String {
    const MAX_NAMES: usize = 25;
    let listed = names.iter().take(MAX_NAMES);
    let listed: Vec<String> = listed.map(|name| format_excerpt(name.as_ref())).collect();
    match names.len() - listed.len() {
        0 => listed.join(", "),
        omitted_count => format!("{} and {omitted_count} more", listed.join(", ")),
    }
}
