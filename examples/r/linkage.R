# Hierarchical clustering on Gower's distance from R's `cluster`, as a `command` method.
library(cluster)

arguments <- commandArgs(trailingOnly = TRUE)
types <- strsplit(Sys.getenv("REPRISE_TYPES"), "")[[1]]
table <- read.csv(arguments[1], na.strings = "", colClasses = ifelse(types == "c", "factor", "numeric"))

start_time <- Sys.time()
tree <- hclust(daisy(table, metric = "gower"), method = arguments[3])
labels <- cutree(tree, k = as.integer(arguments[2]))
cat(sprintf("fit_seconds=%f\n", as.numeric(Sys.time() - start_time, units = "secs")))
cat(labels, sep = "\n")
