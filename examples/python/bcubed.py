"""The BCubed F-measure (Amigó et al., 2009), as a `[[metric]]`. A noise row is a singleton."""

import csv
import sys
from collections import Counter
from pathlib import Path
from statistics import harmonic_mean, mean

records = csv.DictReader(Path(sys.argv[1]).read_text().splitlines())
rows = [
    (f"noise {index}" if record["cluster"] == "-1" else record["cluster"], record["class"])
    for index, record in enumerate(records)
    if record["class"] != "-1"
]
overlaps = Counter(rows)
cluster_sizes = Counter(row[0] for row in rows)
class_sizes = Counter(row[1] for row in rows)
precision = mean(overlaps[row] / cluster_sizes[row[0]] for row in rows)
recall = mean(overlaps[row] / class_sizes[row[1]] for row in rows)
print(harmonic_mean([precision, recall]))
