//! The catalogue, the table reader, and the commands `cluster`, `predict`, `init` and `fetch`.

mod arff;
mod catalogue;
mod cluster;
mod downloads;
mod forms;
mod fuzz;
mod inference;
mod init;
mod layout;
mod limits;
mod parquet;
mod photos;
mod predict;
mod support;
mod workbooks;
